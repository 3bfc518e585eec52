# Lints the peers of the benchmark, and checks at tiny sizes that every baseline agrees with dcopc.
need libns3-dev python3-venv
peers=$(realpath -m "${CARGO_TARGET_DIR:-target}/peers")
tools=$peers/venv/bin
[[ -x $tools/pip ]] || python3 -m venv "$peers/venv"
"$tools/pip" install --quiet -r benches/peers/requirements.txt ruff==0.17.8 mypy==2.5.0

cargo test --locked --bench goals -- --tiny --no-peers >/dev/null

cd benches/peers
"$tools/ruff" check --no-cache
"$tools/ruff" format --no-cache --check
"$tools/mypy" --cache-dir "$peers/mypy" mm1.py phold.py
c++ -std=c++17 -Wall -Wextra -Werror -fsyntax-only phold.cc
cd nexosim
cargo fmt --check
cargo clippy --locked --examples --target-dir "$peers/nexosim" -- -D warnings
