//! Links the installed library, and records its folder so that the program finds it under any prefix.

use std::process::Command;

fn main() {
    let found = Command::new("pkg-config")
        .args(["--variable=libdir", "rushlight"])
        .output()
        .expect("pkg-config is not installed");
    assert!(
        found.status.success(),
        "rushlight.pc was not found: run `make install`, and set PKG_CONFIG_PATH to PREFIX/lib/pkgconfig"
    );
    let folder = String::from_utf8_lossy(&found.stdout);
    let folder = folder.trim_end();
    println!("cargo:rerun-if-env-changed=PKG_CONFIG_PATH");
    println!("cargo:rustc-link-search=native={folder}");
    println!("cargo:rustc-link-lib=rushlight");
    println!("cargo:rustc-link-arg=-Wl,-rpath,{folder}");
}
