//! pqcrypto-mlkem is unmaintained, so no part of it may be in a build that does not ask for it.

use std::process::Command;

const PQCRYPTO_BUILDS_HERE: bool = cfg!(all(target_arch = "x86_64", target_os = "linux"));

/// Returns whether a workspace package, built with Cargo's `flags`, depends on any pqcrypto crate.
fn has_pqcrypto(package: &str, flags: &str) -> bool {
    let output = Command::new(env!("CARGO"))
        .args(["tree", "--locked", "--package", package])
        .args(["--edges", "no-dev", "--prefix", "none"])
        .args(flags.split_whitespace())
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let tree = String::from_utf8(output.stdout).unwrap();
    assert!(tree.contains("aws-lc-rs"), "{tree}");
    tree.lines().any(|line| line.starts_with("pqcrypto"))
}

#[test]
fn library_has_pqcrypto_only_with_its_feature_and_on_x86_64_linux() {
    for defaults in ["", "--no-default-features"] {
        assert!(!has_pqcrypto("keyshare-provider", defaults));
        let asked = format!("{defaults} --features pqcrypto");
        assert_eq!(has_pqcrypto("keyshare-provider", &asked), PQCRYPTO_BUILDS_HERE);
    }
}

#[test]
fn binary_has_pqcrypto_by_default_and_none_without_default_features() {
    assert_eq!(has_pqcrypto("keyshare", ""), PQCRYPTO_BUILDS_HERE);
    assert!(!has_pqcrypto("keyshare", "--no-default-features"));
}
