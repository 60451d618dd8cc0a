use llmcalc::{ErrorKind, calculate};

use crate::support::{json_lines, public_data};

/// Each result is its digits, with `~` before an approximate one.
#[track_caller]
fn computes(cases: &[(&str, &str)]) {
    let shown = |expression| match calculate(expression) {
        Ok(computed) => format!("{}{computed}", if computed.is_approximate() { "~" } else { "" }),
        Err(error) => error.to_string(),
    };
    let wrong: Vec<_> = cases
        .iter()
        .map(|(text, wanted)| (text, wanted, shown(text)))
        .filter(|(_, wanted, got)| *wanted != got)
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[track_caller]
fn refuses(expression: &str, reason: &str) {
    let start: String = expression.chars().take(60).collect();
    let error = calculate(expression).err().unwrap_or_else(|| panic!("{start} has a value"));
    assert_eq!(error.kind(), ErrorKind::Input);
    assert!(error.to_string().contains(reason), "{start}: {error}");
}

#[test]
fn rational_results_are_exact() {
    computes(&[
        ("0.1 + 0.2", "0.3"),
        ("1/3 + 1/6", "0.5"),
        ("22/7", "22/7"),
        ("9007199254740992 + 1", "9007199254740993"),
        ("2^100", "1267650600228229401496703205376"),
        ("1.05^4", "1.21550625"),
        ("25!", "15511210043330985984000000"),
        ("20000! / 19999!", "20000"),
        ("(10^50000 + 1) mod 7", "3"),
        ("(-1)^(10^100 + 1)", "-1"),
    ]);
    let nines = "9".repeat(50_000);
    assert_eq!(calculate(&format!("{nines} + 1")).unwrap().to_string(), format!("1{}", "0".repeat(50_000)));
    assert_eq!(calculate(&["1"; 20_000].join("+")).unwrap().to_string(), "20000");
}

#[test]
fn it_reads_what_models_write() {
    computes(&[
        ("347 × 82", "28454"),
        ("347x82", "28454"),
        ("3 · 4 − 6 ÷ 2", "9"),
        ("2**3 + 2³ + 10⁻¹", "16.1"),
        ("[1 + 2] * {3 + 4}", "21"),
        ("1,234.5 + 1 000 + 1\u{202f}000 + 1_000 + 1,00,000", "104234.5"),
        ("$1,200 - $.50 + 5.", "1204.5"),
        ("1.2e5 + 1E-2", "120000.01"),
        ("1.5 million / 3", "500000"),
        ("15% of 240", "36"),
        ("0x1F + 0b101 + 0o17", "51"),
        ("5! + 7!!", "225"),
        ("7 // 2 + |3 - 5| + ⌊2.5⌋ + ⌈2.5⌉", "10"),
        ("2 1/2 + 1½ + 1\\frac{1}{4}", "5.25"),
        ("\\frac{3}{4} \\times 8 \\div \\frac12", "12"),
        ("\\left(1{,}000 + 2,\\!000\\right) \\cdot 5\\%", "150"),
        ("\\sqrt[3]{27} + \\sqrt{16}^{2} + \\binom{5}{2}", "29"),
        ("84 divided by 2 plus 3 squared", "51"),
        ("min(3, -1, 2) + max(1, 2) + abs(-4) + sum(1, 2)", "8"),
        ("gcd(12, 18, 27) + LCM(4, 6) + mod(7, 4)", "18"),
        ("floor(-2.5) * ceil(-2.5) + trunc(-2.5)", "4"),
        ("math.sqrt(16) + math.log(math.e) + pow(2, 3)", "13"),
    ]);
}

#[test]
fn doubtful_cases_are_read_as_a_mathematician_would() {
    computes(&[
        ("-2^2", "-4"),
        ("2^-2", "0.25"),
        ("2^3^2", "512"),
        ("-3!", "-6"),
        ("0^0", "1"),
        ("17 % 5", "2"),
        ("17%5", "2"),
        ("17 % -5", "-3"),
        ("15%", "0.15"),
        ("15% - 5", "-4.85"),
        ("200 + 15%", "200.15"),
        ("-7 mod 3", "2"),
        ("7 mod -3", "-2"),
        ("5.5 mod 2", "1.5"),
        ("0.75π / π", "0.75"),
        ("6/2(1+2)", "9"),
        ("1/2 ÷ 1/4", "2"),
        ("√16 + 9", "13"),
        ("log(1000)", "3"),
        ("log(1,000) + log(100,10)", "5"),
        ("round(1,234.5)", "1235"),
        ("log(8,2) + log 2(8) + log2(8) + log_2 8 + log_{2}(8) + log₂8", "18"),
        ("max(1,234)", "234"),
        ("gcd(12,180)", "12"),
        ("max(1,234, 999)", "1234"),
        ("sqrt(1,024)", "32"),
        ("round(2.5) + round(-0.5)", "2"),
        ("round(1,234.565, 2)", "1234.57"),
        ("round(1250, -2)", "1300"),
    ]);
}

#[test]
fn roots_logarithms_and_angles_are_exact_where_they_can_be() {
    computes(&[
        ("sqrt(144)", "12"),
        ("sqrt(0.0625)", "0.25"),
        ("8^(1/3)", "2"),
        ("(-8)^(2/3) + cbrt(-27)", "1"),
        ("root(7^3000, 1000)", "343"),
        ("sqrt(12345678901234567890123^2)", "12345678901234567890123"),
        ("√2 * √8 + sqrt(3)^2", "7"),
        ("√8 - 2√2", "0"),
        ("log(0.001)", "-3"),
        ("log(8, 4)", "1.5"),
        ("ln(e^3) + ln(1) + exp(0)", "4"),
        ("e - e", "0"),
        ("sin(30°)", "0.5"),
        ("\\cos 120^\\circ", "-0.5"),
        ("tan(-45 degrees)", "-1"),
        ("sin(10^50 π)", "0"),
        ("sin(60°)^2", "0.75"),
        ("degrees(asin(1/2) + acos(0) + atan(√3))", "180"),
        ("floor(√(10^40 - 1))", "99999999999999999999"),
        ("round(π, 30)", "3.14159265358979323846264338328"),
        ("e^(iπ) + 1", "0"),
    ]);
}

#[test]
fn other_results_are_marked_and_right_to_the_last_digit() {
    computes(&[
        ("π", "~3.1415926535897932385"),
        ("e", "~2.7182818284590452354"),
        ("-√2 / 1000", "~-0.0014142135623730950488"),
        ("log(2)", "~0.30102999566398119521"),
        ("sin(1e22)", "~-0.85220084976718880177"),
        ("exp(1000)", "~1.9700711140170469939e434"),
        ("sqrt(10^100 + 1) - 10^50", "~5e-51"),
        ("(1 + 1/10^6)^(10^6)", "~2.7182804693193768838"),
        ("ln(2) + ln(3) - ln(6)", "~0"),
        ("sin(1)^2 + cos(1)^2", "~1"),
    ]);
    assert_eq!(calculate("π").unwrap().value().to_string(), "3.141592653589793");
}

#[test]
fn what_has_no_value_says_why() {
    for (expression, reason) in [
        ("1/0", "division by zero"),
        ("5 mod (2 - 2)", "division by zero"),
        ("0^-1", "division by zero"),
        ("1/sin(π)", "division by zero"),
        ("sqrt(-1)", "not real"),
        ("2i", "not a real"),
        ("log(0)", "positive"),
        ("log(5, 1)", "base"),
        ("tan(90°)", "undefined"),
        ("asin(2)", "from -1 to 1"),
        ("2.5!", "whole"),
        ("gcd(1.5, 3)", "whole"),
        ("pow(2)", "two or three arguments"),
        ("", "empty"),
        ("(1 + 2", "closing bracket"),
        ("1 +", "expected a number at the end"),
        ("3 4", "character 3"),
        ("1,5 + 2.5", "character 2"),
        ("2 + 2 = 4", "one side"),
        ("__import__('os')", "character 1"),
        ("2 + apples", "\"apples\" at character 5"),
    ] {
        refuses(expression, reason);
    }
}

#[test]
fn size_nesting_and_work_are_limited() {
    for huge in ["9^9^9", "1e999999999999", "100000!", "9!!!!!!!", "10^99999 * 10^99999", "comb(10^9, 10^8)"]
    {
        refuses(huge, "100,000 digits");
    }
    for beyond in ["exp(exp(100))", "0.5^(10^9)", "π^100000"] {
        refuses(beyond, "out of range");
    }
    for opening in ["(", "√", "2^", "sin ", "\\frac", "|", "log_", "\\sqrt[", "1 \\choose "] {
        refuses(&format!("{}1", opening.repeat(20_000)), "100 levels");
    }
    refuses(&"1".repeat(250_001), "too long");
    refuses(&["3^200000"; 2000].join(" + "), "too much work");
    refuses("gcd(3^200000 + 2, 7^110000 + 4)", "too much work");
    refuses("sin(10^5000)", "cannot be determined");
    assert!(calculate(&format!("{}1{}", "(".repeat(100), ")".repeat(100))).is_ok());
}

#[test]
fn the_manuals_doubtful_cases_have_the_values_that_it_gives() {
    let manual = std::fs::read_to_string(crate::support::repository("docs/calculator.md")).unwrap();
    let rows = manual.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("` | `"));
    let cases: Vec<_> =
        rows.map(|(expression, rest)| (expression, rest.split('`').next().unwrap())).collect();
    assert!(cases.len() > 10);
    computes(&cases);
}

#[test]
fn lists_names_and_other_notations_are_read() {
    computes(&[
        ("sum([110,220,330])", "660"),
        ("max([1,200, 950])", "1200"),
        ("sum((1, 2, 3)) / len([1, 2, 3])", "2"),
        ("max([1 + 2] * 3, 4)", "9"),
        ("statistics.median([9, 1, 5, 3])", "4"),
        ("math.prod([2, 3, 4])", "24"),
        ("pow(3, 10^30, 7)", "4"),
        ("pow(-2, 3, 5)", "2"),
        ("P(5, 2) + C(5, 2) + isqrt(10^40 - 1)", "100000000000000000029"),
        ("Fraction(1, 3) * 3", "1"),
        ("7 // 2  // whole part", "3"),
        ("import math\nr = 3  # radius; in cm\nx = r * 2\nprint(x % r + x // r)", "2"),
        ("sum = 4; e = 2; sum = sum + e; sum([sum, e])", "8"),
        ("a = 2 + 3\n(a + 1) * a", "30"),
        ("1.000 * 2,5", "2500"),
        ("max(2,5; 3,5)", "3.5"),
        ("٣٫٥ × ٢", "7"),
        ("1億2000万 / 2", "60000000"),
        ("144:12", "12"),
        ("3 x -2", "-6"),
        ("2000-10-15", "1975"),
        ("3 + 9 \\pmod{5}", "2"),
        ("3 + 9 (mod 5)", "2"),
        ("\\mathbf{6} \\text{ cm}^2 \\times 2", "12"),
    ]);
}

#[test]
fn what_only_looks_like_arithmetic_is_refused() {
    refuses("4x-1", "unknown");
    refuses("4 x + 1", "unknown");
    refuses("2024-12-25 - 2023-11-10", "date");
    refuses("03/04/2025", "date");
    refuses("12:30 - 9:15", "times of day");
    refuses("[110,220] * 2", "list");
    refuses("(3,4) + (1,2)", "expected");
    refuses("max(1,2) + 2,5", "expected");
    refuses("pow(2,3,4,5)", "arguments");
    refuses("2 \\text{ km} + 300 \\text{ m}", "units");
    refuses("3 \\text{ million} + 1", "unknown");
    refuses("12\n(3 + 4)", "expected");
    refuses("a = 1; a + 1; a + 2", "several results");
    refuses("a = b + 1", "unknown");
    refuses(&format!("a = 1{}", "; a = a + a".repeat(40)), "too long");
    refuses("pow(7, 10^90000, 10^90000 + 1)", "work");
}

#[test]
fn markdown_escapes_are_passed_over() {
    computes(&[
        ("12 \\* 3 \\+ 8 \\/ 2 \\- 1", "39"),
        ("3\\*\\*4 + 2\\^3", "89"),
        ("12 \\\\* 3", "36"),
        ("unit\\_cost = 4; unit\\_cost \\* 3", "12"),
    ]);
}

#[test]
fn a_name_may_stand_for_a_list_or_be_updated() {
    computes(&[
        ("a = [110,220,330]  # sales\nmax(a) - min(a)", "220"),
        ("a = [\n  1,\n  2,\n]\nb = a\nsum(b)", "3"),
        ("a = (2, 4, 9); np.mean(a)", "5"),
        ("a = np.array([2, 4, 9]); a[0] * a[-1]", "18"),
        ("a = [3, 4]; sum([x**2 for x in a])", "25"),
        ("a = (1,200); b = [a + 1]; b * 2", "2402"),
        ("x = 7; x *= 2 + 1; x -= 1; x /= 8", "2.5"),
        ("x = 7; x **= 2; x //= 5; x %= 4; x", "1"),
    ]);
    refuses("a = [1, 2]; a * 2", "list");
    refuses("a = [1, 2]; a += 3; sum(a)", "list");
    refuses("a = [1, 2]; a[2]", "index");
    refuses("x += 3", "no value yet");
    refuses("x = 6; x ^= 3", "x");
}

#[test]
fn a_range_is_worked_out_within_the_limits() {
    computes(&[
        ("sum(range(11))", "55"),
        ("sum(range(3,200,7))", "2929"),
        ("sum(list(range(10, 0, -3)))", "22"),
        ("n = 7; r = range(1, n + 1); math.prod(r) / len(r)", "720"),
        ("min(range(9, 2, -2)) + max(range(5)) + median(range(4))", "8.5"),
        ("sum(range(5, 5)) + prod(range(0))", "1"),
        ("sum(range(1, 10**12))", "499999999999500000000000"),
        ("k = 10; sum(1 / k for k in range(1, 4)) + k", "71/6"),
        ("odd = [2 * i + 1 for i in range(3)]; sum(x * x for x in odd)", "35"),
    ]);
    refuses("prod(range(1, 10**12))", "work");
    refuses("sum(i * i for i in range(10**12))", "work");
    refuses("gcd(range(10^90000, 10^90000 + 100000))", "work");
    refuses("sum(i for i in range(9) if i % 2)", "\"if\"");
    refuses("a = [1, 2]; sum(sum(x * y for x in a) for y in a)", "another loop");
    refuses("sum(range(0.5, 3))", "whole");
    refuses("sum(range(1, 3, 0))", "step");
    refuses("max(range(0))", "empty");
    refuses("range(5)", "list");
}

#[test]
fn the_functions_of_python_and_of_spreadsheets_are_read() {
    computes(&[
        ("decimal.Decimal('1.10') * Decimal(\"-3\")", "-3.3"),
        ("Fraction('1/3') + sympy.Rational(1, 2) + Integer(1)", "11/6"),
        ("divide(subtract(50, 8), add(1, 2, 3)) * operator.mul(2, 3)", "42"),
        ("hypot(2, 3, 6) + math.fmod(-7, 3) + exp2(3) + np.square(3)", "23"),
        ("degrees(atan2(1, -1)) + degrees(atan2(-2, 0))", "45"),
        ("log1p(0) + expm1(0) + sinh(0) + cosh(0)", "1"),
        ("tanh(1)", "~0.76159415595576488812"),
        ("10 choose 3 * 4 choose 2 + 3 choose 1", "723"),
        ("{5 + 2 \\choose 1 + 1}", "21"),
        ("=PRODUCT(2,300)+FACT(3)+COMBIN(4,2)", "612"),
        ("=ROUNDUP(-1.21, 1) + ROUNDDOWN(2.9, 0) + INT(-2.5) + COS(PI())", "-3.3"),
        ("3\\frac12", "3.5"),
    ]);
    refuses("=-2^2", "spreadsheets");
    refuses("=2^3^2", "spreadsheets");
    refuses("=SUM(A1:A3)", "unknown");
    refuses("10 - 3 choose 2", "brackets");
    refuses("Decimal('1)", "quote");
}

#[test]
fn units_and_amounts_are_read_where_they_leave_no_doubt() {
    computes(&[
        ("€1.5M / 3 + €20k", "520000"),
        ("-$2bn / 1000", "-2000000"),
        ("60 km/h * 2.5 h + 10km", "160"),
        ("45 min + 30 minutes", "75"),
        ("2 hours * 60 min/hour + 15 min", "135"),
        ("2 km * 1000 + 300 m", "2300"),
        ("5 hours * 18 + $50", "140"),
        ("$4/book * 3 books + $2 per day * 2 days", "16"),
        ("3 apples + 4 pears", "7"),
        ("20 square meters * 3 + 5 m²", "65"),
        ("2 sec(0) + 3 min(2, 5)", "8"),
        ("hours = 4; 120 miles / hours", "30"),
    ]);
    for mixed in [
        "2 km + 300 m",
        "(2 hours + 30 min) * 60",
        "3 * 2 km + 300 m",
        "$5 + 50 cents",
        "2 km + 3 kg",
        "a = 2 ft; b = 5 inches; max(a, b)",
    ] {
        refuses(mixed, "different units");
    }
    for doubtful in
        ["5M / 2", "300K * 2", "$3m / 2", "$2k + 1$", "3h + 2", "3 tens + 5", "2 thirds * 9", "90 km / hours"]
    {
        refuses(doubtful, "unknown");
    }
    refuses("5 cm squared", "expected");
}

#[test]
fn expressions_as_models_write_them_have_their_values() {
    for name in ["calculator/expressions.jsonl", "calculator/programs.jsonl"] {
        let Some(path) = public_data(name) else { return };
        for case in json_lines(&path) {
            let computed = calculate(case["expression"].as_str().unwrap()).ok();
            let value = case["value"].as_str().map(|value| value.parse().unwrap());
            assert_eq!(computed.map(|computed| computed.value().clone()), value, "{case}");
        }
    }
}
