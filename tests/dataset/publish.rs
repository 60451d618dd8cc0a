//! `publish`, against the mock Hub.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::fixtures::{Draft, FIRST, Place, SECOND, THIRD, jsonl, states};
use crate::hub::{Hub, TOKEN, refusal};
use crate::support::http::{Request, Response};
use crate::support::{Exits, Ran};

pub(crate) const NAME: &str = "acme/arithmetic";

type Fault = fn() -> Response;

fn command(hub: &Hub, place: &Place) -> Command {
    let mut command = place.llmcalc(&["publish", NAME, "--json"]);
    hub.serve(&mut command, &place.path("home"));
    command
}

#[track_caller]
pub(crate) fn publish(hub: &Hub, place: &Place, flags: &[&str], code: i32) -> Ran {
    command(hub, place).args(flags).exits(code)
}

fn small(id: &str) -> Place {
    Place::with(&Draft::new(id, "acme/small", 3))
}

fn is_commit(request: &Request) -> bool {
    request.path.ends_with("/commit/main")
}

fn count(hub: &Hub, matches: impl Fn(&Request) -> bool) -> usize {
    hub.state().requests.iter().filter(|request| matches(request)).count()
}

#[track_caller]
fn assert_refused(hub: &Hub, place: &Place, flags: &[&str], why: &str) {
    hub.state().requests.clear();
    publish(hub, place, flags, 2).says(why);
    assert_eq!(count(hub, |request| request.method != "GET"), 0);
}

#[test]
fn publishing_puts_the_export_on_the_hub_in_one_commit_and_then_has_nothing_to_do() {
    let (hub, place) = (Hub::start(), Place::with(&Draft::new(FIRST, "acme/small", 250)));
    Draft::new("résumé #1?", "acme/large", 2).write_foreign(&place);
    place.write("batches/.local/address", "http://10.0.0.1");
    let result = publish(&hub, &place, &["--private"], 0).json();
    assert_eq!((&result["created"], &result["rows"]), (&json!(true), &json!(252)));
    assert!(hub.state().private);
    assert!(
        count(&hub, |request| request.method == "PUT" && request.path.ends_with("/11")) > 0,
        "sent in parts"
    );

    place.export(&[], 0);
    let (exported, published) = (place.files("dataset"), hub.files());
    assert!(published.keys().eq(exported.keys()));
    // The Hub has git rules of its own at the top, and the card names the dataset.
    let may_differ = |name: &str| [".gitattributes", "README.md"].contains(&name);
    assert!(exported.iter().all(|(name, file)| may_differ(name) || published[name].bytes == file.0));
    assert!(hub.text("README.md").contains(&format!("load_dataset(\"{NAME}\"")));

    let again = publish(&hub, &place, &[], 0);
    assert_eq!((states(&again), &again.json()["commit"]), (vec!["unchanged".into(); 2], &json!(null)));
    assert_eq!(count(&hub, is_commit), 1);
    assert_eq!(
        count(&hub, |request| request.path.starts_with("/storage")
            && request.headers.contains_key("authorization")),
        0
    );
}

#[test]
fn the_trace_has_the_hubs_requests_without_the_token_or_a_signature() {
    let hub = Hub::start();
    hub.intercept(|_, request| {
        let oid =
            request.path.ends_with("objects/batch").then(|| request.json()["objects"][0]["oid"].clone())?;
        let upload =
            json!({"href": "/storage/x?X-Amz-Signature=5ec2e7", "header": {"Authorization": "Basic 5ec2e7"}});
        let said = json!({"objects": [{"oid": oid, "actions": {"upload": upload}}], "token": TOKEN});
        Some(Response::json(200, &said))
    });
    let ran = publish(&hub, &small(FIRST), &["--verbose"], 1);
    ran.says("/api/repos/create: {").says(" PUT http").says("/storage/x?X-Amz-Signature=[removed]\n");
    assert!(!ran.stderr.contains(TOKEN) && !ran.stderr.contains("5ec2e7"), "{}", ran.stderr);
}

#[test]
fn the_card_covers_another_machines_batches_and_keeps_what_was_written_on_the_hub() {
    let (hub, mut first) = (Hub::start(), Draft::new(FIRST, "acme/large", 4));
    // This makes the footer larger than the first read of it.
    first.manifest["prompts"]["llm_only"][0]["content"] = "Long. ".repeat(20_000).into();
    publish(&hub, &Place::with(&first), &["--license", "mit"], 0);
    let edited = hub.text("README.md") + "\nCite us.\n";
    hub.state().put("README.md", edited.as_bytes());
    let before = hub.files();

    assert_eq!(publish(&hub, &small(SECOND), &[], 0).json()["rows"], 7);
    let card = hub.text("README.md");
    for text in
        ["7 rows from 2 models", "| `acme/large` | 1 | 4 |", "Long. Long.", "license: mit", "Cite us."]
    {
        assert!(card.contains(text), "{text}");
    }
    let after = hub.files();
    assert!(before.iter().all(|(name, file)| name == "README.md" || after[name] == *file));

    hub.intercept(|state, request| {
        let mut whole = request.clone();
        whole.headers.remove("range").map(|_| state.answer(&whole))
    });
    assert_eq!(publish(&hub, &small(THIRD), &[], 0).json()["rows"], 10);
}

#[test]
fn a_raw_batch_that_is_only_on_the_hub_gets_its_parquet_and_its_place_in_the_card() {
    let (hub, other) = (Hub::start(), Place::with(&Draft::new(FIRST, "acme/large", 100)));
    other.write("batches/notes.jsonl", "{}\n");
    hub.state().create(NAME, false);
    for (name, (bytes, _)) in other.files("") {
        hub.state().put(&name, &bytes);
    }
    let place = small(SECOND);
    assert_eq!(
        publish(&hub, &place, &[], 0).says("gets no Parquet: batches/notes.jsonl:1").json()["rows"],
        103
    );
    assert!(hub.files().contains_key(&format!("details/{FIRST}.parquet")));
    assert!(hub.text("README.md").contains("| `acme/large` | 1 | 100 |"));
    assert_eq!(publish(&hub, &place, &[], 0).json()["files"], json!([]));
}

#[test]
fn a_batch_is_extended_and_never_cut_back() {
    for rows in [4, 200] {
        let (hub, place, draft) = (Hub::start(), Place::new(), Draft::new(FIRST, "acme/small", rows));
        let records = format!("batches/{FIRST}.jsonl");
        draft.write_first(rows / 2, &place);
        place.append(&records, "{\"torn");
        assert_eq!(states(&publish(&hub, &place, &[], 0)), ["unfinished"]);
        assert!(hub.state().name.is_none());
        publish(&hub, &place, &["--include-unfinished"], 0);
        assert_eq!(hub.text(&records), jsonl(&draft.records[..rows / 2]));

        draft.write(&place);
        assert_eq!(states(&publish(&hub, &place, &[], 0)), ["updated"]);
        assert_eq!(hub.text(&records), jsonl(&draft.records));
        let journal = format!("batches/.meta/{FIRST}/calls.jsonl");
        place.append(&journal, "{\"type\":\"stop\",\"time\":\"\",\"reason\":\"\"}\n");
        assert_eq!(publish(&hub, &place, &[], 0).json()["files"], json!([journal]));

        draft.write_first(rows / 2, &place);
        let behind = publish(&hub, &place, &["--include-unfinished"], 0).says("and more").json();
        assert_eq!((&behind["files"], &behind["rows"]), (&json!([]), &json!(rows)));
    }
}

#[test]
fn any_other_difference_under_the_same_name_is_refused() {
    let (hub, mut draft) = (Hub::start(), Draft::new(FIRST, "acme/small", 4));
    let place = Place::with(&draft);
    publish(&hub, &place, &[], 0);
    Draft::new(SECOND, "acme/large", 1).write(&place);
    for (answer, rows) in [("It is 3.", 4), ("A longer answer", 4), ("It is 3.", 2)] {
        draft.records[0]["llm_only_answer"] = answer.into();
        draft.write_first(rows, &place);
        assert_refused(
            &hub,
            &place,
            &["--include-unfinished"],
            &format!("batches/{FIRST}.jsonl in {NAME}: it differs"),
        );
    }
    assert_refused(&hub, &Place::with(&Draft::new(FIRST, "acme/small", 4)), &[], "manifest.json");
}

#[test]
fn records_without_their_side_files_do_not_replace_the_details() {
    let (hub, draft, bare) = (Hub::start(), Draft::new(FIRST, "acme/small", 3), Place::new());
    publish(&hub, &Place::with(&draft), &[], 0);
    draft.write_foreign(&bare);
    assert_eq!(publish(&hub, &bare, &[], 0).json()["files"], json!([]));
}

#[test]
fn a_card_or_data_that_llmcalc_did_not_write_is_not_overwritten() {
    let own = ["data", "details"].map(|table| format!("{table}/{FIRST}.parquet"));
    for path in ["README.md", "data/train-00000.parquet", &own[0], &own[1]] {
        let hub = Hub::start();
        hub.state().create(NAME, false);
        hub.state().put(path, b"Somebody's work\n");
        assert_refused(&hub, &small(FIRST), &[], "llmcalc did not write");
    }
}

#[test]
fn a_dataset_that_was_just_created_on_the_hub_keeps_its_licence_and_its_visibility() {
    let (hub, place) = (Hub::start(), small(FIRST));
    hub.state().create(NAME, false);
    hub.state().put("README.md", b"---\nlicense: apache-2.0\n---\n");
    assert_refused(&hub, &place, &["--private"], "is public");
    assert_eq!(publish(&hub, &place, &[], 0).json()["created"], false);
    assert!(hub.text("README.md").starts_with("---\nlicense: apache-2.0\n"));
}

#[test]
fn a_dry_run_only_reads_and_needs_no_token() {
    let (hub, place) = (Hub::start(), small(FIRST));
    let plan = command(&hub, &place).env_remove("HF_TOKEN").arg("--dry-run").exits(0).json();
    assert_eq!(count(&hub, |request| request.method != "GET"), 0);
    let done = publish(&hub, &place, &[], 0).json();
    for field in ["files", "bytes", "batches", "created"] {
        assert_eq!(plan[field], done[field]);
    }
}

#[test]
fn after_the_head_moved_the_card_covers_both_commits() {
    let (other, hub) = (Hub::start(), Hub::start());
    publish(&other, &small(SECOND), &[], 0);
    let mut rival = Some(other.files());
    hub.intercept(move |state, request| {
        state.commits.extend(rival.take_if(|_| is_commit(request)));
        None
    });
    publish(&hub, &small(FIRST), &[], 0).says("412");
    assert!(hub.text("README.md").contains("6 rows from 1 model in 2 batches"));
}

#[test]
fn a_commit_with_an_unclear_outcome_is_made_exactly_once() {
    let faults: [Fault; 4] = [
        || refusal(500, "Internal error").header("Retry-After", 0),
        || refusal(409, "Another commit is in progress").header("Retry-After", 0),
        || Response::bytes(200, "<html>").header("Retry-After", 0),
        || {
            Response::Raw(Box::new(|socket| {
                socket.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{")
            }))
        },
    ];
    for (fault, lands) in [(0, true), (0, false), (1, false), (2, true), (3, true)] {
        let (hub, mut fault) = (Hub::start(), Some(faults[fault]));
        hub.intercept(move |state, request| {
            let fault = fault.take_if(|_| is_commit(request))?;
            if lands {
                state.answer(request);
            }
            Some(fault())
        });
        let result = publish(&hub, &small(FIRST), &[], 0);
        assert_eq!(states(&result), ["added"]);
        assert!(result.json()["commit"].is_string());
        assert_eq!((count(&hub, is_commit), hub.files().len()), (if lands { 1 } else { 2 }, 9));
    }
}

#[test]
fn every_request_is_tried_again_after_a_passing_fault() {
    let (hub, mut seen) = (Hub::start(), std::collections::HashSet::new());
    hub.intercept(move |_, request| {
        let status = if seen.len() % 2 == 0 { 429 } else { 503 };
        seen.insert((request.method.clone(), request.path.clone()))
            .then(|| refusal(status, "Busy").header("Retry-After", 0))
    });
    publish(&hub, &Place::with(&Draft::new(FIRST, "acme/small", 100)), &[], 0);
    assert_eq!(publish(&hub, &small(SECOND), &[], 0).json()["rows"], 103);
}

#[test]
fn a_rate_limit_is_waited_out_unless_it_is_long() {
    let (hub, place) = (Hub::start(), small(FIRST));
    let mut seconds = vec![3599, 0];
    hub.intercept(move |_, request| {
        let seconds = seconds.pop_if(|_| is_commit(request))?;
        Some(refusal(429, "Too many").header("RateLimit", format!("\"api\";r=0;t={seconds}")))
    });
    publish(&hub, &place, &[], 3).says("trying again in 1 s").says("again in 60 minutes");
    let uploads = count(&hub, |request| request.method == "PUT");
    publish(&hub, &place, &[], 0);
    assert_eq!((uploads, count(&hub, |request| request.method == "PUT")), (2, 2));
}

#[test]
fn a_refusal_names_its_cure_and_commits_nothing() {
    let faults: [(&str, Fault, &str); 6] = [
        ("/repos/create", || refusal(403, &format!("{TOKEN} is read-only")), "may write to acme"),
        ("/revision/", || Response::bytes(200, "<html>"), "check HF_ENDPOINT"),
        ("/tree/", || refusal(502, "Bad gateway").header("Retry-After", 0), "again later"),
        ("/storage/", || refusal(403, "Expired"), "the storage said"),
        ("/commit/", || refusal(412, "Moved").header("Retry-After", 0), "again later"),
        ("/preupload/", || Response::json(200, &json!({"files": []})), "did not say how"),
    ];
    for (route, fault, cure) in faults {
        let hub = Hub::start();
        hub.intercept(move |_, request| request.path.contains(route).then(fault));
        assert!(!publish(&hub, &small(FIRST), &[], 1).says(cure).stderr.contains(TOKEN));
        assert!(!hub.files().contains_key("README.md"));
    }
}

#[test]
fn bad_input_is_refused_before_the_dataset_is_created() {
    let (hub, place) = (Hub::start(), small(FIRST));
    publish(&hub, &place, &["--license", "no-such"], 2).says("must be a known one");
    for name in ["arithmetic", "acme/../x", "acme/a b", "acme/"] {
        hub.serve(&mut place.llmcalc(&["publish", name]), &place.path("home")).exits(2).says("OWNER/NAME");
    }
    place.write("batches/z.jsonl", "{}\n");
    publish(&hub, &place, &[], 2).says("z.jsonl:1");
    assert!(hub.state().name.is_none());
}

#[test]
fn the_token_comes_from_the_usual_places() {
    let (hub, place) = (Hub::start(), small(FIRST));
    command(&hub, &place).env_remove("HF_TOKEN").exits(2).says("hf auth login");
    assert_eq!(count(&hub, |_| true), 0);
    place.write("home/token", format!("{TOKEN}\n"));
    command(&hub, &place).env("HF_TOKEN", "hf_expired").exits(1).says("hf auth login");
    command(&hub, &place).env("HF_TOKEN", "").exits(0);
}

#[cfg(unix)]
#[test]
fn an_interrupt_leaves_no_temporary_files_and_the_next_try_completes() {
    let (hub, place) = (Hub::start(), small(FIRST));
    let (committing, commit) = std::sync::mpsc::channel();
    hub.intercept(move |_, request| {
        let first = is_commit(request) && committing.send(()).is_ok();
        first.then(|| refusal(429, "wait").header("Retry-After", 300))
    });
    std::fs::create_dir(place.path("tmp")).unwrap();
    let mut interrupted = command(&hub, &place);
    let child = interrupted.env("TMPDIR", place.path("tmp")).stderr(Stdio::piped()).spawn().unwrap();
    commit.recv().unwrap();
    drop(commit);
    assert!(!place.files("tmp").is_empty());
    crate::support::interrupt(&child);
    Ran::from(&child.wait_with_output().unwrap(), 130).says("the same command again");
    assert!(place.files("tmp").is_empty());
    assert_eq!(publish(&hub, &place, &[], 0).json()["rows"], 3);
}

#[test]
fn line_ends_are_no_difference_on_either_side() {
    let (hub, place) = (Hub::start(), small(FIRST));
    publish(&hub, &place, &[], 0);
    let convert = |from: &str, to: &str| {
        for file in crate::support::all_files(&place.path("batches")) {
            std::fs::write(&file, std::fs::read_to_string(&file).unwrap().replace(from, to)).unwrap();
        }
    };
    convert("\n", "\r\n");
    assert_eq!(publish(&hub, &place, &[], 0).json()["files"], json!([]));
    for path in hub.files().into_keys().filter(|path| path.starts_with("batches/")) {
        let text = hub.text(&path).replace('\n', "\r\n");
        hub.state().put(&path, text.as_bytes());
    }
    convert("\r\n", "\n");
    assert_eq!(publish(&hub, &place, &[], 0).json()["files"], json!([]));
}

#[test]
fn a_damaged_manifest_does_not_keep_the_other_batches_from_the_hub() {
    let (hub, place) = (Hub::start(), small(FIRST));
    Draft::new(SECOND, "acme/large", 2).write(&place);
    place.write(&format!("batches/.meta/{FIRST}/manifest.json"), "");
    assert_eq!(publish(&hub, &place, &[], 2).says("manifest.json").json()["rows"], 2);
}
