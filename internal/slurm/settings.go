// Package slurm sizes an array job, writes its batch script, reads a task's
// environment, asks Slurm for its state and requeues tasks.
package slurm

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"msnsweep/param"
)

// Keys are those of a [slurm] table. Each is also a flag of `msnsweep plan`.
var Keys = param.Specs{
	textKey("partition", "partition to submit to (default: the only one with GPUs if they are needed, else Slurm's)"),
	textKey("account", "account to charge"),
	textKey("qos", "quality of service"),
	orLeftOut(textKey("time", "time limit of a task, as sbatch takes it (default: estimated)")),
	orLeftOut(countKeyUpTo(4096, "nodes", "nodes of a task, which share a slow program's evaluations (default: 1)")),
	orLeftOut(countKey("cpus",
		"cores of a task on each node (default: 1; 4 with a GPU, a data set or a slow program)")),
	orLeftOut(textKey("mem", "memory of a task, as sbatch takes it (default: estimated)")),
	orLeftOut(textKey("gres", "generic resources of a task (default: the GPUs of one run, when a GPU is used)")),
	GPUsPerRun,
	countKey("tasks", "tasks in the array, if there are that many runs (default: estimated)"),
	countKey("throttle", "most tasks running at once"),
	linesKey("binary", "build of msnsweep for nodes of another architecture", anyLine),
	linesKey("extra", "further sbatch options, such as --constraint=a100", checkExtra),
	linesKey("setup", "shell lines to run before the task, such as module load cuda", anyLine),
}

// GPUsPerRun is the one key that is a flag of `msnsweep run` too.
var GPUsPerRun = countKeyUpTo(64, "gpus_per_run", "GPUs that share the images of one run on a data set (default: 1)")

// leftOut is the value of a key for which the script is to have no line, not even a default.
const leftOut = "none"

func orLeftOut(spec param.Spec) param.Spec {
	parse := spec.Parse
	spec.Parse = func(value any) (any, error) {
		if text, _ := value.(string); strings.EqualFold(strings.TrimSpace(text), leftOut) {
			return leftOut, nil
		}
		return parse(value)
	}
	return spec
}

func countKey(name, help string) param.Spec { return countKeyUpTo(4_000_000, name, help) }

func countKeyUpTo(most int, name, help string) param.Spec {
	spec := param.Int(name, 0, 1, most, help)
	parse := spec.Parse
	spec.Parse = func(value any) (any, error) {
		if text, ok := value.(string); ok {
			if n, err := strconv.Atoi(strings.TrimSpace(text)); err == nil {
				value = n
			}
		}
		return parse(value)
	}
	return spec
}

func textKey(name, help string) param.Spec {
	const allowed = "one line of text or a whole number"
	parse := func(value any) (any, error) {
		if x, ok := param.Number(value); ok && x == math.Trunc(x) && x >= 0 {
			return strconv.FormatFloat(x, 'f', 0, 64), nil
		}
		if text, ok := value.(string); ok && !strings.ContainsAny(text, lineBreaks) {
			return strings.TrimSpace(text), nil
		}
		return nil, fmt.Errorf("%s is %s, want %s", name, param.Format(value), allowed)
	}
	return param.Spec{Name: name, Help: help, Allowed: allowed, Default: "", Parse: parse}
}

const lineBreaks = "\n\r\x00"

// linesKey declares a list of lines, kept as one text.
func linesKey(name, help string, check func(line string) error) param.Spec {
	const allowed = "text or a list of texts"
	parse := func(value any) (any, error) {
		items, isList := value.([]any)
		if !isList {
			items = []any{value}
		}
		var all []string
		for _, item := range items {
			text, ok := item.(string)
			text = strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\r")
			if !ok || strings.ContainsAny(text, "\r\x00") {
				return nil, fmt.Errorf("%s has %s, want %s", name, param.Format(item), allowed)
			}
			for line := range strings.Lines(text) {
				if err := check(strings.TrimSpace(line)); err != nil {
					return nil, fmt.Errorf("%s has %q: %w", name, strings.TrimSpace(line), err)
				}
				all = append(all, strings.TrimSuffix(line, "\n"))
			}
		}
		return strings.Join(all, "\n"), nil
	}
	return param.Spec{
		Name: name, Help: help, Allowed: allowed, Default: "",
		IsOneValue: func([]any) bool { return true }, Parse: parse,
	}
}

func anyLine(string) error { return nil }

// checkExtra refuses only what no plan could use. A line that sbatch would refuse must not keep a sweep from opening.
func checkExtra(line string) error {
	if line != "" && !strings.HasPrefix(line, "-") && !strings.HasPrefix(line, "#") {
		return errors.New("each line must be an option of sbatch, such as --constraint=a100")
	}
	options, _ := parseOptions(line)
	if _, found := options.find("array"); found {
		return errors.New("the plan decides the array; set tasks and throttle instead")
	}
	return nil
}

var timeForm = regexp.MustCompile(`^(?:(\d+)-)?(\d+)(?::(\d+))?(?::(\d+))?$`)

// ParseTime reads a time as Slurm writes it. It is not ok for "infinite" and the like.
func ParseTime(text string) (limit time.Duration, ok bool) {
	parts := timeForm.FindStringSubmatch(text)
	if parts == nil {
		return 0, false
	}
	units := []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second}
	if parts[1] == "" && parts[4] == "" { // minutes, or minutes:seconds
		units = []time.Duration{0, time.Minute, time.Second, 0}
	}
	for i, unit := range units {
		n, _ := strconv.Atoi(parts[i+1])
		limit += time.Duration(n) * unit
	}
	return limit, limit > 0
}

// FormatTime writes a time limit, rounded up to minutes.
func FormatTime(limit time.Duration) string {
	minutes := int(math.Ceil(limit.Minutes()))
	return fmt.Sprintf("%d:%02d:00", minutes/60, minutes%60)
}

var memoryForm = regexp.MustCompile(`(?i)^(\d+(?:\.\d+)?)(?:([KMGTP])i?B?)?$`)

// parseMegabytes reads an amount of memory as Slurm writes it. It is 0 for "UNLIMITED" and the like.
func parseMegabytes(text string) int {
	parts := memoryForm.FindStringSubmatch(text)
	if parts == nil {
		return 0
	}
	amount, _ := strconv.ParseFloat(parts[1], 64)
	if parts[2] != "" {
		amount *= math.Pow(1024, float64(strings.Index("KMGTP", strings.ToUpper(parts[2]))-1))
	}
	return int(math.Ceil(amount))
}

var leadingDigits = regexp.MustCompile(`^\d+`)

// parseCount reads the number that a text starts with, as in "4+" and "2-8", or 0.
func parseCount(text string) int {
	n, _ := strconv.Atoi(leadingDigits.FindString(text))
	return n
}
