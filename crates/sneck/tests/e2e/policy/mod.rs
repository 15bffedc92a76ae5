#[cfg(unix)]
mod agreement;
mod check;
#[cfg(unix)]
mod filesystem;
#[cfg(unix)]
mod held;
mod history;
mod layers;
#[cfg(unix)]
mod losses;
mod predecessors;
#[cfg(unix)]
mod searches;
mod tools;

use serde_json::Value;

use crate::support::Scratch;

impl Scratch {
    /// `VERDICT RULE` for each line, from `check --jsonl`.
    fn verdicts(&self, lines: &[Value]) -> Vec<String> {
        let input: String = lines.iter().map(|line| format!("{line}\n")).collect();
        let answers = self.run_with_input(&["check", "--jsonl"], &input).json_lines();
        answers.iter().map(summary).collect()
    }

    fn answer(&self, command: &str) -> Value {
        serde_json::from_str(&self.run(&["check", "--json", "--", command]).stdout).unwrap()
    }

    fn commit(&self, paths: &[&str]) {
        let identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"];
        assert!(self.command("git").arg("add").args(paths).status().unwrap().success());
        assert!(
            self.command("git")
                .args(identity)
                .args(["commit", "-qm", "a"])
                .status()
                .unwrap()
                .success()
        );
    }
}

fn summary(answer: &Value) -> String {
    format!("{} {}", answer["verdict"].as_str().unwrap(), answer["rule"].as_str().unwrap())
}
