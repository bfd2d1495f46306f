package slurm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"msnsweep/internal/results"
)

// Builds are the absolute paths of a program's builds, by the architecture that `uname -m` names.
type Builds map[string]string

// markLines open a batch script. They set $task_failure to the file that takes the reason if the task cannot start.
// The script's variables have prefixes, as a plain name could be one that the user exports for their program.
func (a Array) markLines() string {
	const lines = `# With this, status finds the log of any task, wherever Slurm has put it.
task_plan=%s
readlink /proc/$$/fd/2 >"$task_plan/${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID%s"
task_failure=$task_plan/task-$SLURM_ARRAY_TASK_ID%s
rm -f "$task_failure"
`
	return fmt.Sprintf(lines, shellescape.Quote(string(a.PlanDir)), results.JobMarkSuffix, results.StartFailureSuffix)
}

// launchLines close a batch script.
func (a Array) launchLines() string { return a.Builds.launch(a.Command, `"$task_failure"`) }

// Command returns a command line that runs command on any node, with the build for that node if there is one.
func (b Builds) Command(command ...string) []string {
	return []string{"/bin/bash", "-c", b.launch(command, "/dev/null")}
}

// findRunnable sets $task_runnable to a path by which $task_program can be executed.
const findRunnable = `# A shared file system can show a new file late.
for _ in {1..60}; do [ -e "$task_program" ] && break; sleep 1; done
# From a noexec folder, run a copy. It is unlinked at once, so no end of the job leaves it behind.
task_runnable=$task_program
for task_dir in "${TMPDIR:-/tmp}" /tmp /var/tmp /dev/shm ~; do
	[ -x "$task_runnable" ] && break
	task_copy=$(mktemp "$task_dir/msnsweep.XXXXXX") || continue
	cp "$task_program" "$task_copy" && chmod u+x "$task_copy" && [ -x "$task_copy" ] &&
		exec {task_fd}<"$task_copy" && task_runnable=/proc/self/fd/$task_fd
	rm -f "$task_copy"
done 2>/dev/null
`

// tryRunnable records why the program does not start, since it cannot do so itself.
const tryRunnable = `if ! task_said=$("$task_runnable" --version 2>&1); then
	echo "` + CannotStart + ` on ${SLURMD_NODENAME:-$HOSTNAME} ($(uname -m)): ${task_said%%%%$'\n'*}" |
		tee %s >&2
	exit 1
fi
`

// CannotStart opens the reason that a script records when the program does not run on the node.
const CannotStart = "the binary cannot start"

// launch returns the shell lines that replace the shell with the command. failure is a word of the shell.
func (b Builds) launch(command []string, failure string) string {
	var lines strings.Builder
	fmt.Fprintf(&lines, "task_program=%s\n", shellescape.Quote(command[0]))
	for _, machine := range slices.Sorted(maps.Keys(b)) {
		fmt.Fprintf(&lines, "[ \"$(uname -m)\" != %s ] || task_program=%s\n",
			shellescape.Quote(machine), shellescape.Quote(b[machine]))
	}
	lines.WriteString(findRunnable)
	fmt.Fprintf(&lines, tryRunnable, failure)
	// Only exec lets the signals reach the program.
	fmt.Fprintf(&lines, "exec -a \"$task_program\" \"$task_runnable\" %s\n", shellescape.QuoteCommand(command[1:]))
	return lines.String()
}
