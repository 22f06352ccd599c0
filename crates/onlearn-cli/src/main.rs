fn main() -> std::process::ExitCode {
    onlearn_cli::run(std::env::args_os()).into()
}
