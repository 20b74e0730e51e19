//! Runs each example in a separate process, since a process can install only one default provider.

use std::process::Command;

#[test]
fn every_example_greets_over_the_hybrid() {
    for example in [
        env!("CARGO_BIN_EXE_with-rustls"),
        env!("CARGO_BIN_EXE_with-tokio-rustls"),
        env!("CARGO_BIN_EXE_with-hyper"),
        env!("CARGO_BIN_EXE_with-reqwest"),
        env!("CARGO_BIN_EXE_with-quinn"),
    ] {
        let output = Command::new(example).output().unwrap();
        assert!(output.status.success(), "{example}: {}", String::from_utf8_lossy(&output.stderr));
        assert_eq!(output.stdout, b"hello over X25519MLKEM768\n", "{example}");
    }
}
