//! pqcrypto-mlkem is unmaintained, so turning its feature off must remove all of it.

use std::process::Command;

fn pqcrypto_crates(flags: &[&str]) -> Vec<String> {
    let output = Command::new(env!("CARGO"))
        .args(["tree", "--offline", "--locked", "--package", env!("CARGO_PKG_NAME")])
        .args(["--edges", "no-dev", "--prefix", "none"])
        .args(flags)
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let tree = String::from_utf8(output.stdout).unwrap();
    assert!(tree.contains("aws-lc-rs"), "{tree}");
    tree.lines().filter(|line| line.starts_with("pqcrypto")).map(Into::into).collect()
}

#[test]
fn build_without_the_feature_has_no_pqcrypto_crate() {
    assert_eq!(pqcrypto_crates(&["--no-default-features"]), [""; 0]);
}

#[test]
fn default_build_has_pqcrypto_on_x86_64_linux_only() {
    let found = pqcrypto_crates(&[]).iter().any(|line| line.starts_with("pqcrypto-mlkem "));
    assert_eq!(found, cfg!(all(target_arch = "x86_64", target_os = "linux")));
}
