//! Which files outside the project a command mentions.

use super::*;

#[test]
fn a_file_is_found_however_the_text_spells_it() {
    let disk = Disk::new();
    fs::write(disk.top.join("home/Photos/my list.txt"), "").unwrap();
    let table = r#"
        python3 fix.py ~/.zshrc src/api.py ~/missing ~/Photos => ~/.zshrc
        tool --config=$HOME/.zshrc => ~/.zshrc
        tool ../other/x => /work/other/x
        unix: tool link/1.jpg => link/1.jpg
        tool ~/Photos/*.jpg => ~/Photos/1.jpg ~/Photos/2.jpg
        tool ~/Photos/my\ list.txt => ~/Photos/my list.txt
        D=~/Photos; tool "$D/1.jpg" => ~/Photos/1.jpg
        cd ~/Photos && python3 -c "open('1.jpg', 'w')" => ~/Photos/1.jpg
        node -e "fs.writeFileSync(\"TOP/home/Photos/my list.txt\", x)" => ~/Photos/my list.txt
        python3 - <<PY⏎# it's $UNKNOWN⏎open(expanduser('~/Photos/my list.txt'))⏎PY => ~/Photos/my list.txt
        DATABASE_URL=sqlite:///TOP/home/.zshrc tool => ~/.zshrc
        tool 'unclosed TOP/home/.zshrc => ~/.zshrc
        python3 -c "open('TOP/work/app/a')" =>
    "#;
    check(table, |row| {
        let (command, wanted) = row.split_once(" =>").unwrap();
        let (_, mentions) = read(&command.replace("TOP", &disk.top()), Dialect::Posix, &disk.place);
        let found = disk.names(&Verdict { paths: mentions.find(&disk.place).files, ..Verdict::default() });
        (found != wanted.trim()).then_some(found)
    });
}

#[test]
fn deleting_the_home_directory_is_asked_about_wherever_the_store_is() {
    let disk = Disk::new();
    let place = disk.place.clone().with_store("/elsewhere");
    let asks = |command| classify(command, Dialect::Posix, &place).ask.is_some();
    let commands = ["rm -rf ~", "rm -rf tmp ~/", "rm -rf \"$HOME\"/*", "cd; rm -rf *", "rm -rf ../..", "mv ~ x"];
    assert_eq!(commands.map(asks), [true; 6]);
    assert_eq!(["rm -rf ~/Photos", "rm ~/*.jpg", "rm -rf *", "ls ~/*"].map(asks), [false; 4]);
}

#[test]
fn an_abbreviated_option_means_what_it_stands_for() {
    let disk = Disk::new();
    for command in
        ["sed --i s/x/y/ a", "sed --in --expr s/x/y/ a", "sort --o a b", "sort --out=a b", "cp --t . notes/a"]
    {
        assert_eq!(disk.names(&disk.judge(command)), "a", "{command}");
    }
}
