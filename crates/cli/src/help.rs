//! What `--help` says below each command's flags.

pub const OVERVIEW: &str = "\
Examples:
  embergraph train --edges edges.csv --nodes nodes.csv --label plan --save plan.model
  embergraph predict --model-file plan.model --edges edges.csv --nodes nodes.csv --out predictions.csv";

pub const TRAIN: &str = "\
Settings without a default here depend on the task and the model; in a race, one that is given holds for all candidates.
Without data, it learns Zachary's karate club.

Examples:
  embergraph train --data cora --model gat --runs 10
  embergraph train --edges edges.csv --nodes nodes.csv --label plan --save plan.model
  embergraph train --data cora --time 30s --folds 5 --save-predictions held-out.csv
  embergraph train --edges ratings.csv --src userId --dst movieId --bipartite --save movies.model
  embergraph train --edges payments.csv --edge-label fraud --time-column date --save fraud.model
  embergraph train --tables shop --targets churn.csv --label left --save churn.model
  embergraph train --data large.graph --model sage --fanout 15,10,5 --checkpoint run --resume";

pub const PREDICT: &str = "\
Columns that are not named here are read as they were in training.

Examples:
  embergraph predict --model-file plan.model --edges edges.csv --nodes nodes.csv --out predictions.csv
  embergraph predict --model-file churn.model --tables shop --targets today.csv --out predictions.csv
  embergraph predict --model-file movies.model --edges ratings.csv --top 10 --for users.txt --out next.csv";

pub const EMBED: &str = "\
Columns that are not named here are read as they were in training.

Example:
  embergraph embed --model-file plan.model --edges edges.csv --nodes nodes.csv --out vectors.npy";

pub const EXPLAIN: &str = "\
Columns that are not named here are read as they were in training.

Examples:
  embergraph explain --model-file churn.model --tables shop --node 1042 --at 2024-06-01
  embergraph explain --model-file plan.model --edges edges.csv --nodes nodes.csv --node ann --report why.html";

pub const CONVERT: &str = "\
Example:
  embergraph convert --edges edges.csv --nodes nodes.csv --label plan --undirected --out customers.graph";

pub const PARTITION: &str = "\
Example:
  embergraph partition --data large.graph --parts 4 --out parts
  mpirun -n 4 embergraph train --data parts --fanout 15,10,5";

pub const INFO: &str = "\
Examples:
  embergraph info --edges edges.csv --nodes nodes.csv --label plan
  embergraph info --tables shop --save-schema shop.toml --report shop.html
  embergraph info plan.model
  embergraph info matrix.mtx.gz --json";

pub const COMPLETIONS: &str = "\
Examples:
  embergraph completions bash > ~/.local/share/bash-completion/completions/embergraph
  embergraph completions fish > ~/.config/fish/completions/embergraph.fish";

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use crate::Cli;

    #[test]
    fn each_command_has_an_example_and_all_of_them_parse() {
        for command in Cli::command().get_subcommands() {
            let help = command.get_after_help().unwrap().to_string();
            assert!(help.contains(&format!("  embergraph {} ", command.get_name())), "{help}");
            for line in help.lines().filter(|line| line.starts_with("  ")) {
                let words = line.split(' ').skip_while(|word| *word != "embergraph").take_while(|word| *word != ">");
                assert!(Cli::try_parse_from(words).is_ok(), "{line}");
            }
        }
    }
}
