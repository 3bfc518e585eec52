# The code that worker threads share, under loom.
export RUSTFLAGS="--cfg loom" CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-target}/loom"
cargo test --package dcop-runtime --lib --locked \
    --config profile.dev.package.dcop-runtime.opt-level=0 model_check
