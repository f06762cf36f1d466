# Completes oops and its tools. Fish loads this once for each of their names.

# Prints the words before the cursor that are neither flags nor their values.
function __oops_operands
    set -l previous
    for word in (commandline -opc)[2..]
        string match -q -- '-*' $word
        or contains -- "$previous" -C --color --into --plan --on-conflict --agent --events
        or echo $word
        set previous $word
    end
end

# Whether the cursor is before any `--`, and after exactly so many operands.
function __oops_after -a operands
    not contains -- -- (commandline -opc); and test (count (__oops_operands)) = $operands
end

function __oops_verb_is
    set -l operands (__oops_operands)
    contains -- "$operands[1]" $argv
end

# Snapshot IDs, each with its row: those of the usual list, or once a digit is typed, any recent one.
function __oops_ids
    set -l words (commandline -opc)
    set -l view --limit 20
    string match -qr '(^|=)[0-9a-f]+$' -- (commandline -ct); and set view --all --limit 1000
    while set -l at (contains -i -- -C $words[..-2])
        set -a view -C (string replace -r '^~' $HOME -- $words[(math $at + 1)])
        set -e words[$at]
    end
    oops-list $view --text --color never 2>/dev/null | string replace -rf '^([0-9a-f]{12}) +' '$1\t'
end

set -l command
for command in oops oops-chat oops-find oops-hook oops-list oops-pick oops-prune oops-restore oops-run oops-show oops-snap oops-watch
    complete -c $command -e
    complete -c $command -f -n 'not contains -- -- (commandline -opc)'
    complete -c $command -s C -xa '(__fish_complete_directories)' -d 'Work as if started in a directory'
    complete -c $command -l json -d 'Print JSON lines'
    complete -c $command -l text -d 'Print text'
    complete -c $command -l color -xa 'auto always never' -d 'When to colour text'
    complete -c $command -s h -l help -d 'Print the help'
    complete -c $command -s V -l version -d 'Print the version'
end

function __oops_verb -a verb description
    complete -c oops -n '__oops_after 0; or __oops_verb_is help' -a $verb -d $description
end

__oops_verb list 'Show which prompt or command changed what'
__oops_verb undo 'Take the last turn back'
__oops_verb redo 'Take the last undo back'
__oops_verb revert 'Take one turn or command back'
__oops_verb to 'Go back to a snapshot'
__oops_verb show 'Say what going back would do'
__oops_verb diff 'Show what would be taken back, as a patch'
__oops_verb log 'Show what each row did'
__oops_verb cat 'Print a file as it was just before a row'
__oops_verb find 'Find the rows that added or removed a text'
__oops_verb blame 'Say which prompt wrote each line'
__oops_verb pick 'Browse, and choose what to take back'
__oops_verb rescue 'Recover files from before oops was installed'
__oops_verb snap 'Save the project now'
__oops_verb watch 'Save whenever files change'
__oops_verb status 'Say what is saved, and what is not covered'
__oops_verb adopt 'Take over the snapshots from before a move'
__oops_verb drop 'Remove a snapshot'
__oops_verb clean 'Remove old snapshots'
__oops_verb run 'Try a command in a sandbox'
__oops_verb commit 'Keep what the sandbox did'
__oops_verb install 'Have your agent save before each step'
__oops_verb uninstall 'Take the hooks out again'
__oops_verb doctor 'Check that you are protected'
__oops_verb help 'Print the help of a verb'

complete -c oops -n '__oops_verb_is revert to show diff cat; and __oops_after 1' -ka '(__oops_ids)'
complete -c oops -n '__oops_verb_is blame rescue; or begin; __oops_verb_is cat; and __oops_after 2; end' -F
complete -c oops-show -n '__oops_after 0' -ka '(__oops_ids)'
complete -c oops -n '__oops_verb_is drop' -ka '(__oops_ids)'
complete -c oops-restore -n '__oops_after 0' -ka '(__oops_ids)'
complete -c oops-prune -n 'contains -- --drop (commandline -opc)' -ka '(__oops_ids)'
complete -c oops-hook -n '__oops_after 0' -a 'install uninstall doctor wired'

# Gives a flag to a tool, and to the verbs that run it.
function __oops_flag -a tool
    set -l verbs
    switch $tool
        case hook
            set verbs install uninstall doctor
        case chat
            set verbs rescue
        case find
            set verbs find blame
        case list
            set verbs list status
        case pick
            set verbs pick
        case show
            set verbs cat
        case prune
            set verbs drop clean
        case restore
            set verbs undo redo revert to show diff
        case run
            set verbs run commit
        case snap
            set verbs snap adopt
        case watch
            set verbs watch
    end
    complete -c oops-$tool $argv[2..]
    complete -c oops -n "__oops_verb_is $verbs" $argv[2..]
end

# Gives one of the list's filters to `oops log` too.
function __oops_filter
    __oops_flag list $argv
    complete -c oops -n '__oops_verb_is log' $argv
end

complete -c oops -n '__oops_verb_is log' -s p -l patch -d "Add each row's patch"
complete -c oops -n '__oops_verb_is log' -l stat -d 'Add its files'
complete -c oops -n '__oops_verb_is log' -l binary -d 'Spell binary files out'

__oops_flag find -s e -l pattern -x -d 'The text to find'
__oops_flag find -s i -l ignore-case -d 'Take upper and lower case for the same'
__oops_flag find -s E -l regex -d 'The text is a regular expression'
__oops_flag find -l deleted -d 'List the files that are gone'
__oops_flag find -l blame -d 'Say for each line of a file who wrote it'
__oops_flag find -s L -x -d 'With --blame, only these lines'

__oops_flag watch -s q -l quiet -d 'Do not print the snapshots'
__oops_flag watch -l status -d 'Say whether the project has a watcher'
__oops_flag watch -l stop -d "End the project's watcher"
__oops_flag watch -l all-projects -d "With --stop, end every project's"
__oops_flag watch -l auto -d 'Do as oops.watch says'

__oops_flag chat -l rescue -d 'List or bring back what the transcripts have'
__oops_flag chat -s f -l force -l yes -d 'Do not ask'
__oops_flag chat -s n -l dry-run -d 'Write nothing'
__oops_flag chat -l into -xa '(__fish_complete_directories)' -d 'Write the files to an empty directory'
__oops_flag chat -l until -xa '10m 1h today yesterday' -d 'Rescue the files as they were by then'
__oops_flag chat -l cut -xka '(__oops_ids)' -d 'Copy the conversation up to a prompt'
__oops_flag chat -l abandoned -rF -d 'List the rewound turns whose changes stand'

__oops_flag pick -l undo -d 'Choose among the hunks of the last turn'

__oops_flag show -s p -l patch -d "Show each row's patch"
__oops_flag show -l stat -d 'List its files'
__oops_flag show -s s -l no-patch -d 'Show no patch'
__oops_flag show -l binary -d 'Spell binary files out'
__oops_flag show -l cat -d 'Print a file at a point'
__oops_flag show -l diff -d 'Compare two points'

__oops_flag hook -l explain -d 'Print what a call may change'
__oops_flag hook -l agent -xa 'claude codex copilot cursor gemini opencode qwen all' -d 'Name the agent'
__oops_flag hook -l project -d "Use the project's settings"
__oops_flag hook -l events -x -d 'Install hooks for only these events'
__oops_flag hook -l purge -d 'Unwire every agent, and remove every snapshot'
__oops_flag hook -s f -l force -l yes -d 'With --purge, do not ask'

__oops_filter -s n -l limit -x -d 'Stop after so many rows'
__oops_filter -l steps -d 'Add every step that changed something'
__oops_filter -s a -l all -d 'Add every snapshot'
__oops_filter -l undoable -d 'Only what undo would take back'
__oops_filter -l redoable -d 'Only what redo would take back'
__oops_filter -l git -d 'With --undoable, the order of undo --git'
__oops_filter -l ignored -d 'With --undoable, the order of undo --ignored'
__oops_filter -l trigger -xa 'prompt pre-bash pre-edit pre-tool manual pre-restore pre-commit' -d 'Only these triggers'
__oops_filter -l session -x -d 'Only one session'
__oops_filter -l since -xa '10m 1h today yesterday' -d 'Only rows since a time'
__oops_filter -l grep -x -d 'Only rows whose message holds a text'
__oops_filter -l until -xa '10m 1h today yesterday' -d 'Only rows up to a time'
__oops_flag list -l no-steps -d 'Leave out the steps of turns'
__oops_flag list -l files -d "List each row's files"
__oops_flag list -l status -d 'Say what is saved, and what is not covered'
__oops_flag list -l projects -d 'List every project'

__oops_flag prune -l all-projects -d 'Work on every project'
__oops_flag prune -l keep-last -x -d 'Keep so many listed snapshots'
__oops_flag prune -l keep-within -x -d 'Keep all that is younger'
__oops_flag prune -l max-size -x -d 'Keep no more than fits'
__oops_flag prune -s n -l dry-run -d 'Say what would go'
__oops_flag prune -s q -l quiet -d 'Print nothing unless something is wrong'
__oops_flag prune -l drop -d 'Remove snapshots'
__oops_flag prune -l pin -xka '(__oops_ids)' -d 'Never prune a snapshot'
__oops_flag prune -l unpin -xka '(__oops_ids)' -d 'Take a pin away'
__oops_flag prune -l forget -rF -d 'Take a file out of every snapshot'
__oops_flag prune -l check -d 'Check the store'
__oops_flag prune -l repair -d 'With --check, drop what is damaged'
__oops_flag prune -l purge -d 'Remove the store of every project, unasked'
__oops_flag prune -l auto -d 'Prune every project if that is due'

__oops_flag restore -l revert -d "Take back only the row's changes"
__oops_flag restore -s n -l dry-run -d 'Preview, and change nothing'
__oops_flag restore -l diff -d 'Print a patch'
__oops_flag restore -s R -l reverse -d 'With --diff, go from the files to what they would become'
__oops_flag restore -l hunk -x -d 'Take back only this hunk'
__oops_flag restore -l undo -d 'Revert the last thing done'
__oops_flag restore -l redo -d 'Revert the last undo'
__oops_flag restore -l all -d 'Both --git and --ignored'
__oops_flag restore -l chat -d 'Rewind the conversation too'
__oops_flag restore -l except -rF -d 'Leave a path as it is'
__oops_flag restore -l defaults -d 'About git and local data, do as Enter would'
__oops_flag restore -l prefer-session -x -d "Take that session's last turn first"
__oops_flag restore -l patch -d 'Show a pending sandbox as a patch too'
__oops_flag restore -l overwrite -d 'Discard a pending clone unsaved'
__oops_flag restore -l binary -d 'With --diff, spell binary files out'
__oops_flag restore -s f -l force -l yes -d 'Do not ask'
__oops_flag restore -l plan -x -d 'Stop unless the plan is that of a dry run'
__oops_flag restore -l ignored -d 'Roll modified local data back too'
__oops_flag restore -l git -d 'Put branches, stash, HEAD and index back too'
__oops_flag restore -l into -xa '(__fish_complete_directories)' -d 'Write the snapshot to an empty directory'
__oops_flag restore -l on-conflict -xa 'abort markers skip' -d 'What to do about a conflict'

__oops_flag run -l backend -xa 'overlay clone' -d 'The kind of sandbox'
__oops_flag run -l diff -d 'Show what the sandbox has changed'
__oops_flag run -l porcelain -d 'With --diff, print one path a line'
__oops_flag run -s z -d 'With --porcelain, end each with NUL'
__oops_flag run -l patch -d 'With --diff, print a git patch'
__oops_flag run -l commit -d 'Keep the changes'
__oops_flag run -l discard -d 'Throw the changes away'
__oops_flag run -s n -l dry-run -d 'Show what a commit or a discard would do'
__oops_flag run -l overwrite -d 'Commit over newer real files'
__oops_flag run -s f -l force -l yes -d 'Accepted and ignored'
__oops_flag run -l status -d 'Print the pending sandbox'
__oops_flag run -l all -d 'With --status, print every one'
__oops_flag run -l clean -d 'Free the space of finished sandboxes'
__oops_flag run -s q -l quiet -d 'Leave out the reminder after a run'

__oops_flag snap -s m -l message -x -d 'Say what the snapshot is for'
__oops_flag snap -l trigger -x -d 'Record another cause'
__oops_flag snap -l if-changed -d 'Do nothing if nothing has changed'
__oops_flag snap -l also -rF -d 'Save a path too'
__oops_flag snap -l pin -d 'Never prune it'
__oops_flag snap -l rehash -d 'Read every file'
__oops_flag snap -l peek -d 'Describe the present without recording it'
__oops_flag snap -l stdin -d 'Take requests as JSON lines'
__oops_flag snap -l import -d "Copy in other tools' snapshots"
__oops_flag snap -l adopt -rF -d 'Take over the snapshots from before a move'
__oops_flag snap -l catch-up -d 'Save what a hook had no time for'
__oops_flag snap -s q -l quiet -d 'Do not print the snapshot'

functions -e __oops_verb __oops_flag __oops_filter
