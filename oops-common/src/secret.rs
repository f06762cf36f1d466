//! Which files hold keys or credentials, going by their names.

const NAMES: &[&str] = &[
    ".netrc",
    "_netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".htpasswd",
    ".git-credentials",
    ".dev.vars",
    "credentials",
    "credentials.json",
    "credentials.toml",
    ".credentials.json",
    "service-account.json",
    "secrets.json",
    "secrets.toml",
    "secrets.yaml",
    "secrets.yml",
    "kubeconfig",
];
const STARTS: &[&str] = &[".env.", ".env-", ".env_", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "client_secret_"];
const ENDINGS: &[&str] = &[".env", ".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore"];
const PATHS: &[&str] = &[".docker/config.json", ".kube/config", "gh/hosts.yml"];
const PUBLIC_ENDINGS: &[&str] = &["example", "sample", "template", ".pub"];

/// Source has such names too, as in `.envrc` and `secrets.py`.
const DOUBTFUL_STARTS: &[&str] = &[".env", "credentials", ".credentials", "secret", ".secret"];
const DOUBTFUL_ENDINGS: &[&str] = &[".tfvars", "netrc", "-credentials"];

fn starts_with_any(path: &[u8], starts: &[&str]) -> bool {
    starts.iter().any(|start| base(path).starts_with(start.as_bytes()))
}

fn ends_with_any(path: &[u8], endings: &[&str]) -> bool {
    endings.iter().any(|ending| path.ends_with(ending.as_bytes()))
}

fn base(path: &[u8]) -> &[u8] {
    path.rsplit(|byte| *byte == b'/').next().unwrap_or(path)
}

/// Whether a file is a secret. Snapshots leave one out until a call threatens it, so a wrong yes costs protection.
pub fn is_file(path: &[u8]) -> bool {
    let name = base(path);
    let named = NAMES.iter().any(|known| name == known.as_bytes()) || starts_with_any(name, STARTS);
    (named || ends_with_any(path, ENDINGS) || ends_with_any(path, PATHS)) && !ends_with_any(path, PUBLIC_ENDINGS)
}

/// Whether a path as a command spells it could be a secret. This is for masking, where a wrong yes costs little.
pub fn may_be_file(path: &str) -> bool {
    let path = path.to_lowercase().replace('\\', "/").into_bytes();
    let doubtful = starts_with_any(&path, DOUBTFUL_STARTS) || ends_with_any(&path, DOUBTFUL_ENDINGS);
    is_file(&path) || (doubtful || ends_with_any(&path, NAMES)) && !ends_with_any(&path, PUBLIC_ENDINGS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masking_covers_every_secret_and_the_doubtful() {
        for (path, is, may_be) in [
            (".env", true, true),
            ("app/prod.env", true, true),
            ("keys/AuthKey.p8", true, true),
            ("client_secret_1.json", true, true),
            ("/home/me/.docker/config.json", true, true),
            (".envrc", false, true),
            ("src/secrets.py", false, true),
            ("prod-service-account.json", false, true),
            ("C:\\Users\\me\\.kube\\Config", false, true),
            (".env-old", true, true),
            (".env_sample", false, false),
            (".env.example", false, false),
            ("id_rsa.pub", false, false),
            ("secret/config.json", false, false),
        ] {
            assert_eq!((is_file(path.as_bytes()), may_be_file(path)), (is, may_be), "{path}");
        }
    }
}
