//! Feature updates as `scontrol` commands.

use berth_engine::features::FeatureUpdate;

/// Both lists always go together: Slurm makes every feature active when it is given only the available ones.
pub(crate) fn update_arguments(nodes: &str, available: &[String], active: &[String]) -> [String; 4] {
    [
        "update".into(),
        format!("NodeName={nodes}"),
        format!("AvailableFeatures={}", available.join(",")),
        format!("ActiveFeatures={}", active.join(",")),
    ]
}

/// The command that makes `update`, on one line that is safe to paste into a shell.
pub fn shell_command(update: &FeatureUpdate) -> String {
    let arguments = update_arguments(&update.node, &update.available, &update.active);
    format!("scontrol {}", arguments.map(|argument| quote(&argument)).join(" "))
}

/// Features that Berth does not own are written back as they are, and Slurm lets them hold any character.
fn quote(word: &str) -> String {
    if word.chars().all(|c| c.is_ascii_alphanumeric() || "_.:/+@=,-".contains(c)) {
        return word.into();
    }
    if word.chars().all(|c| c == ' ' || c.is_ascii_graphic()) {
        return format!("'{}'", word.replace('\'', r"'\''"));
    }
    // A terminal would act on control characters, so these are spelled out.
    let spell = |byte: u8| match byte {
        b'\'' | b'\\' | b'!' | ..=0x1f | 0x7f.. => format!("\\{byte:03o}"),
        _ => char::from(byte).into(),
    };
    format!("$'{}'", word.bytes().map(spell).collect::<String>())
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_shell_reads_back_exactly_what_was_quoted() {
        for word in ["k8s/a,GPU", "a b", "$(false);`x`|&*[]", "it's", "\"\\", "a\nb\u{1b}[2J'1", "é\u{202e}!"] {
            let quoted = quote(word);
            assert!(quoted.chars().all(|c| c == ' ' || c.is_ascii_graphic()), "{quoted}");
            let output = Command::new("bash").args(["-c", &format!("printf %s {quoted}")]).output().unwrap();
            assert_eq!(String::from_utf8(output.stdout).unwrap(), word);
        }
    }
}
