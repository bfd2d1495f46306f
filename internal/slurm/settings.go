// Package slurm sizes an array job, writes its batch script, reads a task's
// environment, asks Slurm for its state and requeues tasks.
package slurm

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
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
	textKey("time", "time limit of a task, as sbatch takes it (default: estimated)"),
	countKeyUpTo(4096, "nodes", "nodes of a task, over which a slow program's evaluations are spread (default: 1)"),
	countKey("cpus", "cores of a task on each node (default: 1, or 4 with a GPU, a data set or a slow program)"),
	textKey("mem", "memory of a task, as sbatch takes it (default: estimated)"),
	textKey("gres", "generic resources of a task (default: the GPUs of one run, when a GPU is used)"),
	GPUsPerRun,
	countKey("tasks", "tasks in the array, if there are that many runs (default: estimated)"),
	countKey("throttle", "most tasks running at once"),
	linesKey("binary", "build of msnsweep for nodes of another architecture", anyLine),
	linesKey("extra", "further sbatch options, such as --constraint=a100", checkExtra),
	linesKey("setup", "shell lines to run before the task, such as module load cuda", anyLine),
}

// GPUsPerRun is the one key that is a flag of `msnsweep run` too.
var GPUsPerRun = countKeyUpTo(64, "gpus_per_run", "GPUs that share the images of one run on a data set (default: 1)")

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

func checkExtra(line string) error {
	if line != "" && !strings.HasPrefix(line, "-") {
		return fmt.Errorf("each line must be an option of sbatch, such as --constraint=a100")
	}
	if _, found := option(line, "--array", "-a"); found {
		return fmt.Errorf("the plan decides the array; set tasks and throttle instead")
	}
	return nil
}

// Settings are the site's rules and a task's resources. Empty fields are left to Slurm.
type Settings struct {
	Partition, Account, QOS, Time, Mem, Gres string
	Nodes, CPUs, Tasks, Throttle, GPUsPerRun int
	// Binary, Extra and Setup hold one entry a line.
	Binary, Extra, Setup string
	// siteGres says that Gres, if set, is only the site's default.
	siteGres bool
}

// Merge checks the site's defaults and the layers above them, and lets later ones win, key by key.
func Merge(site param.Values, layers ...param.Values) (Settings, error) {
	given := param.Values{}
	maps.Copy(given, site)
	siteGres := true
	for _, layer := range layers {
		maps.Copy(given, layer)
		if _, set := layer["gres"]; set {
			siteGres = false
		}
	}
	v, err := Keys.Resolve(given, false)
	if err != nil {
		return Settings{}, err
	}
	return Settings{
		Partition: v.Text("partition"), Account: v.Text("account"), QOS: v.Text("qos"),
		Time: v.Text("time"), Mem: v.Text("mem"), Gres: v.Text("gres"),
		CPUs: v.Int("cpus"), Tasks: v.Int("tasks"), Throttle: v.Int("throttle"), GPUsPerRun: v.Int("gpus_per_run"),
		Nodes: v.Int("nodes"), Extra: v.Text("extra"), Setup: v.Text("setup"), siteGres: siteGres,
		Binary: v.Text("binary"),
	}, nil
}

// extraOption returns the value of any of those sbatch options in Extra, where
// a default of ours would clash with it.
func (s Settings) extraOption(names ...string) (value string, found bool) {
	return option(s.Extra, names...)
}

func option(text string, names ...string) (value string, found bool) {
	words := append(strings.Fields(text), "")
	for i, word := range words {
		name, value, joined := strings.Cut(word, "=")
		if len(word) > 2 && word[0] == '-' && word[1] != '-' {
			name, value, joined = word[:2], word[2:], true
		}
		if slices.Contains(names, name) {
			if !joined {
				value = words[i+1]
			}
			return strings.Trim(value, `"'`), true
		}
	}
	return "", false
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
