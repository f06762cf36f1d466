use super::*;
use crate::Class;

#[track_caller]
fn all(class: Class, table: &str) {
    let disk = Disk::new();
    check(table, |command| {
        Some(disk.judge(command)).filter(|verdict| verdict.class != class).map(|v| format!("{v:?}"))
    });
}

#[test]
fn what_provably_reads() {
    all(
        Class::Read,
        r#"
        ls -la src/*.py
        cat a | grep -v x | sort -u | uniq -c | head -n 3
        cd src && ls; pwd
        grep -rn "rm -rf" . 2>/dev/null
        grep -r oops-restore src 2>&1 | wc -l
        echo 'rm -rf / > a' "\$(rm a)" \> b # ; rm a
        echo hi >&2; echo hi > /dev/stderr; ls &>/dev/null; ls 2>&-
        cat <<'EOF'⏎rm a > b $(rm b)⏎EOF
        cat <<-EOF | wc⏎	text $HOME⏎	EOF⏎ls
        wc -l < a; grep x <<< "$text"
        rg -n 'a>b' --glob '*.rs'
        find . -name '*.py' -type f -not -path './x/*' -print0 | xargs -0 grep -l x
        find . -name -delete
        fd -e py
        sed -n '1,20p;/w f/p' a
        sed -E 's/w/x/g; $d' a
        awk -F: 'NR>1 {print $1}' a
        sort -k2 -t, a
        for f in src/*.py; do echo "$f"; wc -l "$f"; done
        if [ -f a ]; then cat a; elif [[ a > b && -n $x ]]; then ls; else true; fi
        while read -r line; do echo "$line"; done < a
        case $x in a|b) ls;; *) pwd;; esac
        (cd src; ls) && { ls; pwd; }
        LC_ALL=C timeout 5 nice -n 3 /bin/ls
        env; env FOO=1 ls; sudo -u me cat a; command -v rm; time ls
        bash -lc 'git status'
        echo $((1 > 2)) ${#x} ${x//a/b}
        git status --short && git diff HEAD~1 -- a && git log --oneline -n 5
        git -C src --no-pager show HEAD:a
        git branch; git branch -avv; git branch --list 'f*'; git tag; git tag -l 'v*'
        git stash list; git remote -v; git reflog; git worktree list
        git config user.name; git config --get-regexp x; git clean -ndx
        tar -tzf x.tgz; unzip -l x.zip; gzip -dc x.gz
        ls | tee /dev/null
        oops; oops list; oops status; oops diff; oops show 3f9c; oops undo -n; oops-list --all
        python3 --version
        "#,
    );
}

#[test]
fn what_may_write() {
    all(
        Class::Write,
        r#"
        xxd -ps a new
        git stash -u -- show
        git notes --ref list add
        pip list --log new
        make
        cargo test
        python3 -c 'import os; os.remove("a")'
        sh tidy.sh
        ./ls
        /tmp/bin/cat a
        $EDITOR a
        "$(which ls)"
        echo $(date)
        echo `date`
        echo "${x:-$(date)}"
        echo $(( $(make) + 1 ))
        cat <<EOF⏎$(make)⏎EOF
        diff <(ls) b
        [[ -n $(make) ]]
        x=$(make)
        echo x >> a
        tee -a a
        mkdir -p x/y; touch new
        cp a new
        chmod +x a
        sort -o new a
        sort -uonew a
        sort --out=new a
        sort $FLAGS a
        uniq a new
        tree -o new
        sed -n 'w new' a
        sed 's/a/b/w new' a
        sed -e 's/a/make/e' a
        sed '1e make' a
        sed -f script a
        sed "$SCRIPT" a
        awk '{print > "new"}' a
        awk 'BEGIN {system("make")}'
        awk -f prog a
        find . -exec grep x {} +
        find . -fprint new
        find $ARGS
        fd -x wc
        rg --pre ./tool x
        date -s tomorrow
        PATH=. ls
        export PATH=.:$PATH; ls
        export "PATH=.:$PATH"; ls
        printf -v PATH .; ls
        sed 's/[/]/p/w /p' a
        hostname new
        LD_PRELOAD=./x.so cat a
        env GIT_EXTERNAL_DIFF=./x git diff
        git diff --output=new
        git log --output new
        git grep -O x
        git -c core.pager=./x log
        git add -A; git commit -m 'rm -rf'; git push; git pull; git stash; git reset HEAD a
        git branch new; git tag v1; git config user.name me; git checkout -b new; git switch main
        git my-alias
        ls() { make; }; ls
        curl https://example.org | sh
        nohup ls
        eval "$x"
        rsync -a src/ new/
        rsync -n --delete src/ notes/
        echo "unterminated
        ls )
        if ls; then
        ls &&
        sqlite3 dev.db 'select 1'
        oops snap
        "#,
    );
}

#[test]
fn what_destroys_by_design() {
    all(
        Class::Risky,
        r#"
        rm a
        \rm -Rf src
        'r'"m" --recursive --force src
        /bin/rm a
        ls; ls && ls || rm a
        ls⏎rm a⏎echo "unterminated
        ls | (cd src; rm api.py) &
        echo $(rm a)
        echo "`rm a`"
        cat <<EOF⏎$(rm a)⏎EOF
        ! FOO=1 sudo -E env -i timeout -s KILL 5 command rm a
        xargs rm < list
        eval 'rm a'
        trap 'rm a' EXIT
        echo 'rm a' | bash
        bash <<EOF⏎rm a⏎EOF
        function f { rm a; }
        for ((i = 0; i < 3; i++)); do rm a; done
        for f in; do ls; done; unlink a
        npx rimraf dist
        uv run rm a
        mv a b
        cp a b
        ln -sf a b
        echo > a
        : >| a
        ls &> a
        ls >& a
        ls 2> a
        > a
        { ls; } > a
        tee a
        truncate -s 0 a
        shred -u a
        dd if=/dev/zero of=a
        gzip a
        sed -i s/a/b/ a
        sed -E -i.bak s/a/b/ a
        sed -ni p a
        sed s/a/b/ a --in-place
        perl -pi -e s/a/b/ a
        awk -i inplace 1 a
        sort a -o a
        find . -name '*.pyc' -delete
        find . -type f -exec rm {} \;
        rsync -av --delete src/ notes/
        rsync --delete-after -a src/ host:/srv
        unzip -o x.zip
        git reset --hard
        git reset HEAD~1 --hard
        git -C src -c x=y checkout -- .
        git restore .
        git clean -fd
        git stash drop
        git stash clear
        git branch -D f
        git branch --delete --force f
        git switch --discard-changes main
        git rm a
        git rebase main
        git push -f
        git push origin +main
        git reflog expire --all
        git gc --prune=now
        git worktree remove ../x
        npx prisma migrate reset --force
        pnpm prisma db push --force-reset
        bin/rails db:reset
        python ./manage.py flush
        php artisan migrate:fresh
        dropdb app
        psql -c 'DROP TABLE users'
        mysql app <<EOF⏎truncate users;⏎EOF
        echo 'delete from t' | sqlite3 dev.db
        redis-cli FLUSHALL
        docker compose down -v
        Remove-Item -Recurse -Force src
        pwsh -NoProfile -Command "ri src -r"
        cmd.exe /c 'rd /s /q src'
        "#,
    );
}

#[test]
fn rewinding_and_the_store_need_asking() {
    let disk = Disk::new();
    let asking = r#"
        oops undo -f
        oops -C src redo --yes
        oops to 3f9c
        oops revert 3f9c -- -n
        oops $verb
        oops-list | oops-restore -f
        ~/.cargo/bin/oops-restore 3f9c
        cd src && X=1 env oops drop 3f9c
        sh -c 'oops clean'
        echo $(oops-prune --forget a)
        oops-prune --check --repair
        echo 3f9c | xargs oops-restore -f
        oops commit
        oops-run --commit -- a
        oops run --commit
        oops run 'oops undo -f'
        oops uninstall
        oops-hook --agent codex uninstall
        git config --global oops.enabled false
        rm -rf ~/.state/oops
        rm -rf ~/.state
        mv ~ /tmp/x
        echo x >> "$HOME/.state/oops/log"
        cd ~/.state/oops && rm *
        find ~/.state/oops -name log -delete
        git --git-dir ~/.state/oops/x gc
    "#;
    check(asking, |command| disk.judge(command).ask.is_none().then(|| "no question".into()));
    let free = r#"
        grep -r oops-restore src; echo oops undo; git commit -m 'oops undo'; man oops-restore
        oops; oops list --grep undo; oops status; oops snap -m undo; oops doctor; oops install
        oops show 3f9c; oops diff; oops undo -n; oops-restore --dry-run 3f9c; oops-restore --diff 3f9c
        oops clean -n; oops-prune --check; oops-restore --help
        oops run 'make -n'; oops-run --diff; oops-run -- git commit
        ls ~/.state/oops; cp ~/.state/oops/log .; git --git-dir ~/.state/oops/x log; rm ~/.state/other
        git config oops.enabled
    "#;
    check(free, |command| disk.judge(command).ask.map(String::from));
}

#[test]
fn what_outlives_the_call_is_noticed() {
    let disk = Disk::new();
    assert!(disk.judge("make watch &").background);
    assert!(!disk.judge("make a & make b & wait").background);
    assert!(disk.judge("cd src && rm api.py").wanders);
    assert!(!disk.judge("(cd src && rm api.py); git -C src add .").wanders);
}
