# shellcheck shell=bash
# Completes oops and its tools. It needs only bash 3.2, and not the bash-completion package.

# Snapshot IDs: those of the usual list, or once a digit is typed, any recent one.
_oops_ids() {
    local prefix=$1 view=(--limit 20)
    shift
    [[ $prefix ]] && view=(--all --limit 1000)
    oops-list "$@" "${view[@]}" --text --color never 2>/dev/null | sed '1d; s/ .*//'
}

_oops() {
    local verbs='list undo redo revert to show diff log cat find blame pick rescue snap watch status adopt drop clean
        run commit install uninstall doctor help'
    local tool=${1##*/} current=$2 verb='' previous='' operands=0 place=(-C .) word words

    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        case $previous,$word in
        *,=) continue ;;
        *,--) return ;;
        -C,*) place+=(-C "${word/#\~/$HOME}") ;;
        --color,* | --into,* | --plan,* | --on-conflict,* | --except,* | --prefer-session,* | --agent,* | --events,*) ;;
        *,--drop) verb=drop ;;
        *,--pin | *,--unpin) [[ $tool == oops-prune || $verb == clean ]] && verb=drop ;;
        *,-*) ;;
        *) if [[ $tool == oops && ! $verb ]]; then verb=$word; else operands=$((operands + 1)); fi ;;
        esac
        previous=$word
    done

    case $verb in
    list | status) tool=oops-list ;;
    undo | redo | revert | to | show | diff) tool=oops-restore ;;
    log) tool=log ;;
    cat) tool=oops-show ;;
    find | blame) tool=oops-find ;;
    pick) tool=oops-pick ;;
    rescue) tool=oops-chat ;;
    snap | adopt) tool=oops-snap ;;
    watch) tool=oops-watch ;;
    drop | clean) tool=oops-prune ;;
    run | commit) tool=oops-run ;;
    install | uninstall | doctor) tool=oops-hook ;;
    esac

    case $previous,$current in
    -C,* | --into,* | --also,* | --adopt,* | --forget,* | --except,* | --abandoned,*) return ;;
    --cut,*) words=$(_oops_ids "$current" "${place[@]}") ;;
    --color,*) words='auto always never' ;;
    --agent,*) words='claude codex copilot cursor gemini opencode qwen all' ;;
    --backend,*) words='overlay clone' ;;
    --on-conflict,*) words='abort markers skip' ;;
    --trigger,*) words='prompt pre-bash pre-edit pre-tool manual pre-restore pre-commit' ;;
    --since,* | --until,*) words='10m 1h today yesterday' ;;
    --plan,* | --events,* | --prefer-session,* | --hunk,* | -L,*) ;;
    *,-*)
        case $tool in
        oops-hook) words='--explain --agent --project --events --purge -f --force --yes' ;;
        oops-list) words='-n --limit --steps -a --all --undoable --redoable --git --ignored --trigger --session --since
            --until --grep --no-steps --files --status --projects' ;;
        log) words='-p --patch --stat --binary -n --limit --steps -a --all --undoable --redoable --git --ignored
            --trigger --session --since --until --grep' ;;
        oops-show) words='-p --patch --stat -s --no-patch --binary --cat --diff' ;;
        oops-find) words='-e --pattern -i --ignore-case -E --regex --deleted --blame -L' ;;
        oops-pick) words='--undo' ;;
        oops-chat) words='--rescue -f --force --yes -n --dry-run --into --until --cut --abandoned' ;;
        oops-watch) words='-q --quiet --status --stop --all-projects --auto' ;;
        oops-prune) words='--all-projects --keep-last --keep-within --max-size -n --dry-run -q --quiet --drop
            --pin --unpin --forget --check --repair --purge --auto' ;;
        oops-restore) words='--revert -n --dry-run --diff --binary -f --force --yes --plan --ignored --git --into
            --on-conflict --undo --redo --all --except --defaults --prefer-session --patch --overwrite --hunk
            -R --reverse --chat' ;;
        oops-run) words='--backend --diff --porcelain -z --patch --commit --discard -n --dry-run --overwrite
            -f --force --yes --status --all --clean -q --quiet' ;;
        oops-snap) words='-m --message --trigger --if-changed --also --rehash --peek --stdin --import --adopt --catch-up
            --pin -q --quiet' ;;
        esac
        words="$words -C --json --text --color -h --help -V --version"
        ;;
    *)
        case $tool,$verb,$operands in
        oops,,* | oops,help,0) words=$verbs ;;
        oops-hook,,0) words='install uninstall doctor wired' ;;
        *,undo,* | *,redo,*) ;;
        oops-restore,*,0 | oops-show,*,0 | *,drop,*) words=$(_oops_ids "$current" "${place[@]}") ;;
        esac
        ;;
    esac

    for word in $words; do
        [[ $word == "$current"* ]] && COMPREPLY+=("$word")
    done
}

# With no word to offer, bash completes file names. Before 4.4 it cannot keep the newest ID first.
_oops_commands=(oops oops-chat oops-find oops-hook oops-list oops-pick oops-prune oops-restore oops-run oops-show oops-snap oops-watch)
complete -o default -o nosort -F _oops "${_oops_commands[@]}" 2>/dev/null ||
    complete -o default -F _oops "${_oops_commands[@]}"
unset _oops_commands
