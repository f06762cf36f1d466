//! Finds our hooks and our plugin in a host's settings.

use serde_json::Value;

use crate::{
    entry::{ALL_BUT_READERS, OLD_ALL_BUT_READERS},
    launch,
};

/// Whether settings turn our plugin on or off.
pub fn plugin_enabled(settings: &Value) -> Option<bool> {
    settings["enabledPlugins"].as_object()?.iter().find(|(name, _)| name.starts_with("oops@"))?.1.as_bool()
}

/// The program that a hook runs, if that is `oops-hook` and nothing more.
pub fn our_program(hook: &Value) -> Option<String> {
    let command = hook["command"].as_str()?.trim();
    let program = if hook["args"].is_array() { command.into() } else { launch::program_in(command)? };
    matches!(program.rsplit(['/', '\\']).next()?, "oops-hook" | "oops-hook.exe").then_some(program)
}

/// One of our hooks in a settings file.
#[derive(Debug)]
pub struct Wired<'a> {
    /// Its event.
    pub event: &'a str,
    pub(crate) hook: &'a Value,
    pub(crate) matcher: Option<&'a str>,
    /// Its group's place in the event's list.
    pub(crate) group: usize,
    /// Its own place in that group, unless it is alone there.
    pub(crate) position: Option<usize>,
}

impl Wired<'_> {
    /// Whether some call could run without waiting for it.
    pub fn is_narrowed(&self) -> bool {
        let matches_all = matches!(self.matcher, None | Some("" | "*" | ".*" | ALL_BUT_READERS | OLD_ALL_BUT_READERS));
        !matches_all || self.hook["async"] == true || self.hook.get("if").is_some()
    }
}

/// Our hooks in some settings.
pub fn our_hooks(settings: &Value) -> Vec<Wired<'_>> {
    fn items(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
        list.as_array().into_iter().flatten().enumerate()
    }
    let mut found = Vec::new();
    for (event, groups) in settings["hooks"].as_object().into_iter().flatten() {
        for (n, group) in items(groups) {
            let shared = items(&group["hooks"]).count() > 1;
            // Some hosts have hooks where the others have groups.
            for (m, hook) in items(&group["hooks"]).chain([(0, group)]).filter(|(_, hook)| our_program(hook).is_some())
            {
                found.push(Wired {
                    event,
                    hook,
                    matcher: group["matcher"].as_str(),
                    group: n,
                    position: shared.then_some(m),
                });
            }
        }
    }
    found
}
