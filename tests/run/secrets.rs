//! Keys and account ids reach no file, and no host but their own.

use std::sync::{Arc, Mutex};

use crate::support::faults::{Fault, KEY_HASH, WORKSPACE};
use crate::support::http::{Response, Server};
use crate::support::openrouter::{KEY, Play, USER_ID};
use crate::support::{Exits, all_files};
use crate::{Lab, question, read};

#[test]
fn no_file_or_message_holds_the_key_the_account_or_an_address() {
    let lab = Lab::new(4, |chat| match &chat.question {
        text if *text == question(0) => Play::Fail(Fault::Indiscreet),
        text if *text == question(1) => Play::say(&format!("Your key is {KEY}")),
        text if *text == question(3) => Play::Fail(Fault::KeyCap403),
        _ => Play::Solve,
    });
    let ran = lab.run("--modes llm-only --concurrency 1 --retries 0").exits(3);
    assert!(
        lab.records()[0]["llm_only_error"]
            .as_str()
            .unwrap()
            .starts_with("server_error: 502 Provider returned error: [removed]")
    );
    let folder = lab.folder.path().to_str().unwrap();
    for file in all_files(&lab.path("batches")) {
        let text = read(&file);
        for secret in [KEY, USER_ID, KEY_HASH, WORKSPACE, "$12.34"] {
            assert!(!text.contains(secret) && !ran.stderr.contains(secret), "{secret} in {}", file.display());
        }
        let local = file.components().any(|part| part.as_os_str() == ".local");
        assert!(local || !(text.contains("127.0.0.1") || text.contains(folder)), "{}", file.display());
    }
}

#[test]
fn the_key_does_not_follow_a_redirect_to_another_host() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let elsewhere = Server::start(move |request| {
        log.lock().unwrap().push(request.headers.get("authorization").cloned());
        Fault::BadKey.response()
    });
    let url = elsewhere.url();
    let lab = Lab::new(1, move |_| Play::Respond(Response::bytes(307, "").header("Location", &url)));
    lab.run("").exits(3);
    assert_eq!(*seen.lock().unwrap(), [None]);
}

#[test]
fn the_openrouter_key_never_goes_to_a_base_url() {
    let lab = Lab::solving(1);
    let base = format!("--base-url {}", lab.mock.url());
    lab.run(&base).exits(3).says("--api-key-env");
    assert!(!lab.mock.chats()[0].request.headers.contains_key("authorization"));
    lab.run(&format!("{base} --api-key-env COPY")).env("COPY", KEY).exits(2).says("never goes to --base-url");
    assert_eq!(lab.mock.chat_count(), 1);
}

#[test]
fn a_key_may_come_from_dot_env_but_an_address_may_not() {
    let lab = Lab::solving(1);
    let file = format!("\u{feff}OPENROUTER_BASE_URL=not-an-address\r\nOPENROUTER_API_KEY=\"{KEY}\"\r\n");
    std::fs::write(lab.path(".env"), file).unwrap();
    lab.run("").env_remove("OPENROUTER_API_KEY").exits(0);
    lab.assert_all_right(1);
}

#[test]
fn a_line_of_dot_env_that_hides_the_key_is_named_and_the_key_is_not_shown() {
    let lab = Lab::solving(1);
    for rest in ["", "OTHER=it's hers\n"] {
        std::fs::write(lab.path(".env"), format!("# Keys\nNOTE=it's mine\nOPENROUTER_API_KEY={KEY}\n{rest}"))
            .unwrap();
        let ran = lab.run("").env_remove("OPENROUTER_API_KEY").exits(2);
        assert!(!ran.says(".env:2: ").stderr.contains(KEY));
    }
    std::fs::write(lab.path(".env"), format!("OPENROUTER_API_KEY={KEY}\nNOTE=it's mine\n")).unwrap();
    lab.run("").env_remove("OPENROUTER_API_KEY").exits(0);
}

#[test]
fn a_path_with_spaces_and_accents_is_removed_whole() {
    let message =
        r"cannot open C:\Users\Zoë van Dijk\My Models\tiny one.gguf or /home/José García/a.gguf today";
    let lab = Lab::new(2, move |chat| {
        if chat.question == question(0) {
            Play::Respond(crate::support::faults::error(400, message, serde_json::json!({})))
        } else {
            Play::Solve
        }
    });
    lab.run("--modes llm-only").exits(0);
    assert_eq!(
        lab.records()[0]["llm_only_error"],
        "bad_request: 400 cannot open [removed] or [removed] today"
    );
}
