//! Updates as `scontrol` commands.

use berth_engine::features::FeatureUpdate;

use crate::setting::Setting;

/// The command that makes `update`, on one line that is safe to paste into a shell.
pub fn shell_command(FeatureUpdate { node, available, active }: &FeatureUpdate) -> String {
    setting_command(node, &Setting::Features { available: available.clone(), active: active.clone() })
}

pub(crate) fn setting_command(nodes: &str, setting: &Setting) -> String {
    format!("scontrol {}", Vec::from_iter(setting.arguments(nodes).iter().map(|argument| quote(argument))).join(" "))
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
