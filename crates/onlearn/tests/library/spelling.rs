use onlearn::text::quoted;
use onlearn::{Error, Spelling};

#[test]
fn each_interface_spells_an_option_its_own_way() {
    let message = "the model's rows need --scale none (--hash-bits), -p covariance=full or --zero-based; not --json";
    for (spelling, options) in [
        (Spelling::Python, r#"scale="none" (hash_bits=), covariance="full" or zero_based=True"#),
        (Spelling::Quoted, r#""scale": "none" ("hash_bits"), "covariance": "full" or "zero_based""#),
        (
            Spelling::Rust,
            r#"Settings::scale(none) (Source::hash_bits), Settings::param("covariance", "full") or Source::zero_based"#,
        ),
    ] {
        assert_eq!(spelling.message(message), format!("the model's rows need {options}; not --json"));
    }
}

#[test]
fn users_text_is_never_respelled() {
    for text in ["--text", "a --text b", "x' --text 'y", "' --text ", "é -p r=1 '", ""] {
        let cause = |flag: &str| format!("{flag} fails: column {} holds {}; give {flag}", quoted(text), quoted(text));
        let error = Spelling::Quoted.error(&Error::data(cause("--ignore")).at(text));
        assert_eq!((error.place(), error.cause()), (Some(text), cause("\"ignore\"").as_str()));
    }
}
