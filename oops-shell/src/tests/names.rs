use super::*;

#[track_caller]
fn names(dialect: Dialect, table: &str) {
    names_on(&Disk::new(), dialect, table);
}

#[test]
fn words_are_expanded() {
    names(
        Dialect::Posix,
        r#"
        rm -rf a ./src/../b src/ -- -x              → -x a b src
        unix: rm 'x y' x\ z "it's" $'l\xe9\n'      → it's l\xe9\n x y x z
        rm ~/.zshrc "$HOME/a" ${HOME}/b '~/c' ""    → ~/.zshrc ~/a ~/b ~/c
        rm src/*.py ~/Photos/*.jp?                  → src/api.py src/session.py ~/Photos/1.jpg ~/Photos/2.jpg
        rm ~/Photos/[^2].jpg '*' *.none             → * ~/Photos/1.jpg
        unix: rm -r *                              → a b link notes src
        shopt -s dotglob; rm ~/Photos/*.jpg         → ~/Photos/.hidden.jpg ~/Photos/1.jpg ~/Photos/2.jpg
        rm -r .[a-f]* */deep                        → .env src/deep
        rm src/**/*.py                              → src/api.py src/deep/x.py src/session.py
        rm {a,src/{x,y}}.c f{08..10} '{a,b}' {}     → a.c f08 f09 f10 src/x.c src/y.c {a,b} {}
        D=notes; rm -r "$D" $PWD/a                  → a notes
        export F='a b'; rm $F; rm "$F"              → a a b b
        F=(a src/*.py); F+=(b); rm "${F[@]}"        → a b src/api.py src/session.py
        D=a; D=b ls; rm $D "${E:-x}"                → a …
        D=; rm "${D:-a}"                            → a
        unix: rm -r link                           → link
        unix: rm -r link/ link/../.zshrc           → ~/.zshrc ~/Photos
        rm "$(pwd)/a" $(echo b) "$(dirname src/x)"  → a b src
        echo x > /dev/null 2> /dev/sda > out 2>&1   → out
        cat > ~/x <<EOF⏎rm a⏎EOF⏎rm b               → b ~/x
        rm a \⏎  b # c                              → a b
        "#,
    );
}

#[test]
fn the_directory_is_followed() {
    names(
        Dialect::Posix,
        r#"
        cd ~/Photos && rm *.jpg                     → ~/Photos/1.jpg ~/Photos/2.jpg
        cd; rm .zshrc                               → ~/.zshrc
        cd src; rm x; cd -; rm y; cd ..; rm -r app  → /work/app src/x y
        (cd src; rm x); rm y                        → src/x y
        cd src | cat; rm x                          → x
        pushd src; rm x; popd; rm y                 → src/x y
        cd missing && rm x                          → missing/x
        cd missing; rm x                            → missing/x x
        mkdir -p new/sub; cd new; rm x              → new/sub new/x
        if [ -d src ]; then cd src; fi; rm x        → src/x x
        cd "$DIR" && rm x                           → …
        cd src; cd "$(git rev-parse --show-toplevel)"; rm x → x
        env -C src rm x; sudo -D notes rm y         → notes/y src/x
        sh -c 'cd src && rm x'; rm y                → src/x y
        bash -euo pipefail -c 'rm "$1"' _ a         → a
        git -C src rm api.py                        → src/api.py
        "#,
    );
}

#[test]
fn loops_and_pipes_carry_names() {
    names(
        Dialect::Posix,
        r#"
        for f in a b; do rm "$f"; done                               → a b
        for f in ~/Photos/1*; do mv "$f" "${f%.*}.png"; done         → ~/Photos/1.jpg ~/Photos/1.png
        for f in src/a*; do cp "$f" "${f##*/}"; done                 → api.py
        echo a b | xargs rm                                          → a b
        printf '%s\n' a b | xargs -I{} mv {} {}.old                  → a a.old b b.old
        ls ~/Photos/*.jpg | head -1 | xargs -n1 rm                   → ~/Photos/1.jpg ~/Photos/2.jpg
        find ~/Photos -name '*.jpg' -print0 | xargs -0 rm            → ~/Photos
        find ~/Photos -type f | while read -r f; do rm "$f"; done    → ~/Photos
        while read f; do rm "$f"; done < <(find ~/Photos)            → ~/Photos
        grep -rl x ~/Photos | xargs sed -i s/x/y/                    → ~/Photos
        find ~/Photos -exec sh -c 'ls; rm {}' \;                     → ~/Photos
        "#,
    );
}

#[test]
fn what_cannot_be_resolved_sweeps_or_names_its_directory() {
    names(
        Dialect::Posix,
        r#"
        rm -rf "$DIR"                               → …
        rm -rf src/$X !(keep)                       → …
        xargs rm < list                             → …
        find . -name '*.pyc' -delete                → …
        find notes -delete                          → notes
        if x; then D=a; else D=b; fi; rm $D         → a b …
        D=~/Photos; x || D=src; echo > "$D/y"       → src/y ~/Photos/y …
        x || D=a; D=b; rm $D                        → b
        f() { rm -r "$1"; }; f ~/Photos             → ~/Photos …
        f() { cat <<E >$1⏎E⏎}; eval f a             → a …
        git clone x t && cp -a t/. .                → …
        make && mv out/*.txt ~/Photos               → ~/Photos/list.txt
        make && cp out/*.js src                     →
        echo "unterminated                          → …
        rm ~/Photos/$X                              → ~/Photos
        rm ~/Photos/*/"$X"/y                        → ~/Photos
        cd ~/Photos && rm $(cat list.txt)           → ~/Photos …
        find ~/Photos -mtime +3 -delete             → ~/Photos
        rm -rf ~/"$X"                               → ~
        echo x > ~/$name.txt                        →
        unix: echo x > /tmp/log.$$                 →
        unix: T=$(mktemp -d); cd $T; rm -rf "$T"   →
        mkdir -p "$X" src                           →
        "#,
    );
}

#[test]
fn programs_name_what_they_change() {
    names(
        Dialect::Posix,
        r#"
        cp a b src                                  → src/a src/b
        cp -r -t notes src/ ~/.zshrc                → notes/.zshrc notes/src
        cp -a src/. notes                           → notes/api.py notes/deep notes/session.py
        cp -rT notes .                              → id_rsa plan.md
        cp -r src new/                              → new
        cp .env.example .env                        → .env
        mv a ~/Photos                               → a ~/Photos/a
        mv -T src notes                             → notes src
        mv ../other/x .                             → /work/other/x x
        unix: ln -sfn src link; ln -s ~/.zshrc     → .zshrc link
        install -m 755 a ~/bin/tool                 → ~/bin/tool
        rsync -a --exclude x src/ notes             → notes/api.py notes/deep notes/session.py
        unix: rsync -a --delete src/ link          → ~/Photos
        rsync -a src notes; scp host:y/z .          → notes/src z
        sed -i '' -e s/a/b/ a; sed -i~ 1d b         → a b b~
        sed -n 'w out' a                            → out
        perl -0777 -pi.bak -e 's/a/b/' a            → a a.bak
        truncate -s 0 a; dd if=a of=~/x; tee -a b   → a b ~/x
        chmod 600 .env; chmod -x a; chmod 700 src   → .env a
        chmod -R 777 . ~/Photos                     → /work/app ~/Photos
        gzip a; gunzip -k x.gz                      → a a.gz x
        tar czf out.tgz src; tar xf x.tar           → out.tgz …
        tar xf x.tar -C ~ .zshrc                    → ~/.zshrc
        tar xf x.tar -C src; tar xf x.tar -C notes  →
        unzip x.zip; unzip -o x.zip -d ~/Photos     → ~/Photos
        tar -xf x.tar -C ~/Photos                   → ~/Photos
        curl -sSLo ~/x https://example.org          → ~/x
        sqlite3 -bail dev.db 'drop table t'         → dev.db
        sqlite3 dev.db 'select * from t'            →
        apply_patch <<'E'⏎*** Update File: a⏎*** Move to: c⏎E → a c
        "#,
    );
}

#[test]
fn git_does_not_name_the_project() {
    names(
        Dialect::Posix,
        r#"
        git checkout .; git reset --hard; git restore src; git stash; git checkout main →
        git clean -fd                               →
        git checkout HEAD -- a src/*.py             → a src/api.py src/session.py
        git clean -xdf                              → …
        git clean -f -X                             → …
        git stash push --all                        → …
        git mv a src                                → a src/a
        git -C ../other reset --hard                → /work/other
        cd ../other/sub && git reset --hard         → /work/other
        git fetch; git checkout -qb x; git stash -u →
        git worktree remove --force ../feature      → /work/feature
        git config --global user.name me            → ~/.gitconfig
        "#,
    );
}

#[test]
fn cleaning_is_told_apart() {
    let disk = Disk::new();
    assert!(disk.judge("git clean -fd").cleans && disk.judge("git stash -u").cleans && !disk.judge("git stash").cleans);
}

/// Wine takes minutes to make so many files.
#[cfg(unix)]
#[test]
fn a_large_glob_is_named_in_full_or_by_its_directory() {
    let disk = Disk::new();
    let add = |numbers: std::ops::Range<u32>| {
        numbers.for_each(|n| fs::write(disk.top.join(format!("home/Photos/{n}.png")), "").unwrap())
    };
    add(0..5000);
    for command in ["rm ~/Photos/*.png", "for f in ~/Photos/*.png; do rm \"$f\"; done"] {
        assert_eq!(disk.judge(command).paths.len(), 5000);
    }
    add(5000..10_001);
    assert_eq!(disk.names(&disk.judge("rm ~/Photos/*.png")), "~/Photos");
}

#[test]
fn powershell_names_too() {
    names(
        Dialect::PowerShell,
        r#"
        Remove-Item -Recurse -Force .\src, notes                  → notes src
        remove-item -Path "$env:HOME\Photos\1.*" -ErrorAction Stop → ~/Photos/1.jpg
        cd src; del api.py 2>$null                                → src/api.py
        Get-ChildItem ~\Photos -Filter *.jpg | Remove-Item        → ~/Photos
        if (Test-Path a) { rm a -fo }                             → a
        'x' | Out-File -FilePath a; Set-Content b 'text'          → a b
        Move-Item a -Destination src; Copy-Item b c               → a c src/a
        Rename-Item src\api.py new.py                             → src/api.py src/new.py
        Get-Content a | Select-String x                           →
        "#,
    );
}
