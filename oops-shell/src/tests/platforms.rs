//! What the shells and the programs of macOS and Windows name.

use super::*;

fn disk_on(system: System) -> Disk {
    let mut disk = Disk::new();
    disk.place = disk.place.on(system);
    disk
}

/// bash cannot read some of these, which accounts for their `…`.
#[cfg(unix)]
#[test]
fn what_zsh_would_do_counts_too() {
    names_on(
        &disk_on(System::MacOs),
        Dialect::Posix,
        r#"
        f=~/Photos/'my list'; rm $f                     → list ~/Photos/my ~/Photos/my list
        zsh -c 'f="x y"; rm $f'                         → x y
        zsh -c 'setopt SH_WORD_SPLIT; f="a b"; rm $f'   → a b
        bash -c 'f="a b"; rm $f'                        → a b
        zsh -c 'echo >! a >| b >>! c &>| d'             → a b c d
        setopt globdots; rm ~/Photos/*.jpg              → ~/Photos/.hidden.jpg ~/Photos/1.jpg ~/Photos/2.jpg
        unsetopt case_glob; rm ~/Photos/*.TXT           → ~/Photos/list.txt
        rm ~/Photos/*.jpg(D.)                           → ~/Photos/.hidden.jpg ~/Photos/1.jpg ~/Photos/2.jpg …
        zsh -c 'f=src/api.py; mv $f $f:r.rs; rm ${f:t}' → api.py src/api.py src/api.rs
        ls *(e:'rm $REPLY':)                            → …
        "#,
    );
}

#[test]
fn the_programs_of_macos_name_what_they_change() {
    let disk = disk_on(System::MacOs);
    fs::write(disk.top.join("work/app/cafe\u{301}.md"), "").unwrap();
    names_on(
        &disk,
        Dialect::Posix,
        "
        cp -R notes/ ~/Photos                       → ~/Photos/id_rsa ~/Photos/notes ~/Photos/plan.md
        ditto notes ~/Photos                        → ~/Photos/id_rsa ~/Photos/plan.md
        ditto a ~/Photos; ditto -c -k src out.zip   → out.zip ~/Photos/a
        ditto -x -k in.zip ~/Photos                 → ~/Photos
        plutil -replace Key -string v ~/.zshrc      → ~/.zshrc
        plutil -convert xml1 -o b a                 → b
        plutil -p a; plutil -extract Key raw a      →
        /usr/libexec/PlistBuddy -c 'Set :Key 1' a   → a
        sips -Z 100 ~/Photos/1.jpg                  → ~/Photos/1.jpg
        grm a; gmv b c; gcp src/api.py ~            → a b c ~/api.py
        gfind ~/Photos -print0 | gxargs -0 grm      → ~/Photos
        RM a                                        → a
        rm caf\u{e9}*                               → cafe\u{301}.md
        ",
    );
    names_on(&disk_on(System::Linux), Dialect::Posix, "cp -R notes/ ~/Photos; RM a → ~/Photos/notes");
}

/// A Windows user's variables, with no `HOME`.
fn windows() -> Disk {
    let mut disk = Disk::new();
    let home = disk.top.join("home").to_str().unwrap().replace('/', r"\");
    let place = Place::new(disk.place.cwd()).on(System::Windows).with_store(disk.top.join("home/.state/oops"));
    disk.place = place.with("HOME", "").with("APPDATA", format!(r"{home}\Photos")).with("USERPROFILE", home);
    disk
}

#[test]
fn the_shells_of_windows_know_its_variables() {
    let disk = windows();
    names_on(
        &disk,
        Dialect::PowerShell,
        r#"
        Remove-Item $HOME\.zshrc, $env:userprofile\x    → ~/.zshrc ~/x
        del "$ENV:AppData\1.jpg" ${env:APPDATA}\2.jpg   → ~/Photos/1.jpg ~/Photos/2.jpg
        cmd /c 'del %APPDATA%\1.jpg > nul'              → ~/Photos/1.jpg
        $Old = "x y"; Remove-Item $old 2>$NULL          → x y
        Remove-Item ~\Photos\*.TXT, 'it''s'             → it's ~/Photos/list.txt
        robocopy notes ~\Photos /MIR                    → ~/Photos
        XCOPY.EXE notes src /E /Y                       → src/id_rsa src/plan.md
        "#,
    );
    names_on(
        &disk,
        Dialect::Posix,
        r#"rm $HOME/.zshrc "$APPDATA\1.jpg" 'src\api.py' → src/api.py ~/.zshrc ~/Photos/1.jpg"#,
    );
}

#[test]
fn windows_asks_however_oops_is_spelled() {
    let disk = windows();
    for (dialect, command) in [
        (Dialect::Posix, r#""C:\Program Files\oops\oops.exe" undo"#),
        (Dialect::Posix, "OOPS undo"),
        (Dialect::PowerShell, r"& 'C:\Program Files\oops\Oops-Restore.EXE' 3f9c"),
        (Dialect::PowerShell, r"Remove-Item -Recurse $env:USERPROFILE\.state"),
    ] {
        assert!(classify(command, dialect, &disk.place).ask.is_some(), "{command}");
    }
}

#[cfg(windows)]
#[test]
fn git_bash_names_files_in_its_own_forms() {
    let mut disk = windows();
    disk.place = disk.place.with("TEMP", disk.top.join("home").to_str().unwrap());
    let mounted = format!("/{}", disk.top().replacen(':', "", 1));
    let native = disk.top.to_str().unwrap();
    let table = format!(
        r#"
        rm {mounted}/home/Photos/*.jpg /tmp/.zshrc          → ~/.zshrc ~/Photos/1.jpg ~/Photos/2.jpg
        cd {mounted}/home && rm .zshrc                      → ~/.zshrc
        cp "{native}\work\other\x" "{native}\home"          → ~/x
        rm '{native}\home\Photos\'1*                        → ~/Photos/1.jpg
        echo x > nul 2> /dev/null                           → nul
        "#
    );
    names_on(&disk, Dialect::Posix, &table);
    assert!(disk.judge(&format!("rm -rf {mounted}/HOME/.STATE/oops")).ask.is_some());
}
