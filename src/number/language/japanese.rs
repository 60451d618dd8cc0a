//! Japanese.

use super::Cue::*;
use super::Language;
use super::numerals::{Numerals, Order};

#[rustfmt::skip]
pub(super) static JAPANESE: Language = Language {
    code: "ja",
    words: &NUMERALS,
    minus: "マイナス, 負の",
    spell,
    question: "{}はいくつですか？",
    operators: ["足す", "引く", "掛ける"],
    cues: &[
        (Answer, "答え, 回答, 解答, 正解, 答"),
        (Result, "結果"),
        (Conclusion, "したがって, 従って, よって, ゆえに, つまり, だから, 以上より, 最終的に"),
        (Total, "合計, 全部で, 合わせて"),
        (Correction, "訂正, すみません, 間違い, 失礼しました"),
        (Contrast, "しかし, ですが"),
        (Explanation, "解説, 説明, 補足"),
        (Check, "検算, 確認"),
        (Reason, "なぜなら"),
        (Undetermined, "特定できません, 求められません, 求めることができません, 求めることはできません, \
            計算できません, わかりません, 分かりません, 情報が足りない, 情報が不足, 定義されていません"),
        (Link, "は, すると"),
        (Equals, "イコール"),
        (Qualifier, "約, およそ, ちょうど"),
        (Plus, "足す, たす, プラス"),
        (Minus, "引く, ひく, マイナス"),
        (Times, "掛ける, かける"),
        (DividedBy, "割る, わる"),
        (Range, "から"),
        (Squared, "の二乗"),
        (Percent, "パーセント"),
        (Disowns, "第, ステップ"),
        (Disowned, "乗, 以上, 以下, 未満, ではありません, ではなく"),
        (Remark, "桁"),
        (Passing, "各"),
        (Ending, "です, ですが, である, になります, となります, になる, となる"),
        (Or, "または"),
        (Remainder, "余り, あまり"),
        (HowMany, "何"),
        (Turn, "質問, 問題, 問, ユーザー"),
        (Common, "の, を, が, に, と, で, か, ます, いくつ, いくら, 一緒, 一方, 一部, 一般, 唯一, 十分, \
            四捨五入, 三角"),
    ],
};

#[rustfmt::skip]
static NUMERALS: Numerals = Numerals {
    values: &[
        (0, 1, "零/〇/ゼロ, 一, 二, 三, 四, 五, 六, 七, 八, 九"),
    ],
    scales: &[
        (1, "十"), (2, "百"), (3, "千"), (4, "万"), (8, "億"), (12, "兆"), (16, "京"),
    ],
    and: "",
    point: "点",
    under: "分の",
    units: "",
    order: Order::Falling,
};

fn spell(number: u16) -> String {
    let part = |digit, place| match digit {
        0 => String::new(),
        1 if !str::is_empty(place) => String::from(place),
        _ => format!("{}{place}", NUMERALS.word_for(digit)),
    };
    if number == 0 {
        NUMERALS.word_for(0).into()
    } else {
        part(number / 100, "百") + &part(number / 10 % 10, "十") + &part(number % 10, "")
    }
}
