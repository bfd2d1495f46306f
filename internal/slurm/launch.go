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

// markLines open a batch script. They set $failure to the file that takes the reason if the task cannot start.
func (a Array) markLines() string {
	const lines = `# With this, status finds the log of any task, wherever Slurm has put it.
plan=%s
readlink /proc/$$/fd/2 >"$plan/${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID%s"
failure=$plan/task-$SLURM_ARRAY_TASK_ID%s
rm -f "$failure"
`
	return fmt.Sprintf(lines, shellescape.Quote(string(a.PlanDir)), results.JobMarkSuffix, results.StartFailureSuffix)
}

// launchLines close a batch script.
func (a Array) launchLines() string { return a.Builds.launch(a.Command, `"$failure"`) }

// Command returns a command line that runs command on any node, with the build for that node if there is one.
func (b Builds) Command(command ...string) []string {
	return []string{"/bin/bash", "-c", b.launch(command, "/dev/null")}
}

// findRunnable sets $runnable to a path by which $program can be executed.
const findRunnable = `# A shared file system can show a new file late.
for _ in {1..60}; do [ -e "$program" ] && break; sleep 1; done
# From a noexec folder, run a copy. It is unlinked at once, so no end of the job leaves it behind.
runnable=$program
for dir in "${TMPDIR:-/tmp}" /tmp /var/tmp /dev/shm ~; do
	[ -x "$runnable" ] && break
	copy=$(mktemp "$dir/msnsweep.XXXXXX") || continue
	cp "$program" "$copy" && chmod u+x "$copy" && [ -x "$copy" ] && exec {fd}<"$copy" && runnable=/proc/self/fd/$fd
	rm -f "$copy"
done 2>/dev/null
`

// tryRunnable records why the program does not start, since it cannot do so itself.
const tryRunnable = `if ! said=$("$runnable" --version 2>&1); then
	echo "` + CannotStart + ` on ${SLURMD_NODENAME:-$HOSTNAME} ($(uname -m)): ${said%%%%$'\n'*}" | tee %s >&2
	exit 1
fi
`

// CannotStart opens the reason that a script records when the program does not run on the node.
const CannotStart = "the binary cannot start"

// launch returns the shell lines that replace the shell with the command. failure is a word of the shell.
func (b Builds) launch(command []string, failure string) string {
	var lines strings.Builder
	fmt.Fprintf(&lines, "program=%s\n", shellescape.Quote(command[0]))
	for _, machine := range slices.Sorted(maps.Keys(b)) {
		fmt.Fprintf(&lines, "[ \"$(uname -m)\" != %s ] || program=%s\n",
			shellescape.Quote(machine), shellescape.Quote(b[machine]))
	}
	lines.WriteString(findRunnable)
	fmt.Fprintf(&lines, tryRunnable, failure)
	// Only exec lets the signals reach the program.
	fmt.Fprintf(&lines, "exec -a \"$program\" \"$runnable\" %s\n", shellescape.QuoteCommand(command[1:]))
	return lines.String()
}
