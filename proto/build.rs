use std::{env, error::Error, fs, path::PathBuf};

use prost::Message;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo:rerun-if-changed=leasehold");
    let files = ["world", "regions", "operations", "play", "exchange", "cluster"]
        .map(|name| format!("leasehold/v1/{name}.proto"));
    let descriptors = protox::compile(files, ["."])?;
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("descriptors.bin"), descriptors.encode_to_vec())?;
    tonic_prost_build::configure()
        .bytes(".")
        .extern_path(".leasehold.v1.TransactRequest", "crate::v1::TransactRequest")
        .compile_fds(descriptors)?;
    Ok(())
}
