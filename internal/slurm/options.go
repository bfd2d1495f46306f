package slurm

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// An Option is one of sbatch's, by its long name without the dashes.
type Option struct {
	Name, Value string
	// Bare says that it has no value, not even an empty one.
	Bare bool
}

// String writes the option for an #SBATCH line.
func (o Option) String() string {
	if o.Bare {
		return "--" + o.Name
	}
	return "--" + o.Name + "=" + quote(o.Value)
}

var plainValue = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// quote protects a value in an #SBATCH line, which no shell reads.
func quote(value string) string {
	if plainValue.MatchString(value) {
		return value
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
}

// Options are in the order in which sbatch reads them.
type Options []Option

// String writes the options on one line.
func (options Options) String() string {
	words := make([]string, len(options))
	for i, option := range options {
		words[i] = option.String()
	}
	return strings.Join(words, " ")
}

// find returns the last of those options, which is the one that counts.
func (options Options) find(names ...string) (Option, bool) {
	for _, option := range slices.Backward(options) {
		if slices.Contains(names, option.Name) {
			return option, true
		}
	}
	return Option{}, false
}

func (options Options) without(names ...string) Options {
	return slices.DeleteFunc(slices.Clone(options), func(o Option) bool { return slices.Contains(names, o.Name) })
}

// These are sbatch's options from 22.05 to 26.05. Others, such as a site's plugins add, are passed on as they are.
var (
	// valuedOptions need a value, which may be the next word.
	valuedOptions = strings.Fields(`account acctg-freq array batch bb bbf begin chdir cluster-constraint clusters
		comment constraint container container-id container-type context core-spec cores-per-socket cpu-freq
		cpus-per-gpu cpus-per-task deadline delay-boot dependency distribution error exclude export export-file extra
		extra-node-info gid gpu-bind gpu-freq gpus gpus-per-node gpus-per-socket gpus-per-task gres gres-flags hint
		input job-name kill-on-invalid-dep licenses mail-type mail-user mcs-label mem mem-bind mem-per-cpu mem-per-gpu
		mem-update mincpus network nodefile nodelist nodes ntasks ntasks-per-core ntasks-per-gpu ntasks-per-node
		ntasks-per-socket ntasks-per-tres open-mode output partition power prefer priority profile qos reservation
		resources segment signal sockets-per-node switches tasks-per-node thread-spec threads-per-core time time-min
		tmp tres-bind tres-per-task uid wait-all-nodes wckey wrap`)
	// switchOptions take no value, or only one that is attached.
	switchOptions = strings.Fields(`consolidate-segments contiguous exclusive external get-user-env help hold
		ignore-pbs nice no-kill no-requeue oom-kill-step overcommit oversubscribe parsable propagate quiet reboot
		requeue resv-ports spread-job spread-segments stepmgr test-only usage use-min-nodes verbose version wait`)
	// textOptions take free text, in which a # inside a word starts no comment.
	textOptions = []string{"chdir", "comment", "error", "input", "job-name", "output"}

	optionAliases = map[string]string{
		"cluster": "clusters", "tasks-per-node": "ntasks-per-node", "ntasks-per-tres": "ntasks-per-gpu",
	}
	shortOptions = map[rune]string{
		'a': "array", 'A': "account", 'b': "begin", 'B': "extra-node-info", 'c': "cpus-per-task", 'C': "constraint",
		'd': "dependency", 'D': "chdir", 'e': "error", 'F': "nodefile", 'G': "gpus", 'h': "help", 'H': "hold",
		'i': "input", 'J': "job-name", 'k': "no-kill", 'L': "licenses", 'm': "distribution", 'M': "clusters",
		'n': "ntasks", 'N': "nodes", 'o': "output", 'O': "overcommit", 'p': "partition", 'q': "qos", 'Q': "quiet",
		's': "oversubscribe", 'S': "core-spec", 't': "time", 'v': "verbose", 'V': "version", 'w': "nodelist",
		'W': "wait", 'x': "exclude",
	}
)

// optionVariables are the variables that sbatch reads and that bear on a plan. Of two for one option, the later wins.
var optionVariables = []struct{ variable, option string }{
	{"SBATCH_ACCOUNT", "account"}, {"SBATCH_ARRAY_INX", "array"}, {"SBATCH_CLUSTERS", "clusters"},
	{clustersVariable, "clusters"}, {"SBATCH_CONSTRAINT", "constraint"}, {"SBATCH_CPUS_PER_GPU", "cpus-per-gpu"},
	{"SBATCH_ERROR", "error"}, {"SBATCH_EXCLUSIVE", "exclusive"}, {"SBATCH_GPUS", "gpus"},
	{"SBATCH_GPUS_PER_NODE", "gpus-per-node"}, {"SBATCH_GPUS_PER_SOCKET", "gpus-per-socket"},
	{"SBATCH_GPUS_PER_TASK", "gpus-per-task"}, {"SBATCH_GRES", "gres"}, {"SBATCH_JOB_NAME", "job-name"},
	{"SBATCH_MEM_PER_CPU", "mem-per-cpu"}, {"SBATCH_MEM_PER_GPU", "mem-per-gpu"}, {"SBATCH_MEM_PER_NODE", "mem"},
	{"SBATCH_NO_KILL", "no-kill"}, {"SBATCH_NO_REQUEUE", "no-requeue"}, {"SBATCH_OPEN_MODE", "open-mode"},
	{"SBATCH_OUTPUT", "output"}, {"SBATCH_PARTITION", "partition"}, {"SBATCH_QOS", "qos"},
	{"SBATCH_REQUEUE", "requeue"}, {"SBATCH_RESERVATION", "reservation"}, {"SBATCH_SIGNAL", "signal"},
	{"SBATCH_TIMELIMIT", "time"}, {"SBATCH_TRES_PER_TASK", "tres-per-task"},
}

// environmentOptions are those that sbatch will take from its environment, over any in the script.
func environmentOptions() (options Options) {
	for _, known := range optionVariables {
		value, set := os.LookupEnv(known.variable)
		if value != "" || set && slices.Contains(switchOptions, known.option) {
			options = append(options, Option{Name: known.option, Value: value})
		}
	}
	return options
}

var (
	directivePrefix = regexp.MustCompile(`^#SBATCH\b\s*`)
	// unquotedText is one option whose value has spaces or quotes of its own, and any comment after it.
	unquotedText = regexp.MustCompile(`^--([\w-]+)=([^"'\s].*?)(?:\s+#\s.*)?$`)
)

// parseOptions reads lines as they stand in a job script, with or without their #SBATCH.
func parseOptions(text string) (all Options, err error) {
	for line := range strings.Lines(text) {
		line = directivePrefix.ReplaceAllString(strings.TrimSpace(line), "")
		options, err := parseLine(line)
		if err != nil {
			// sbatch would refuse it, but it can mean only one thing.
			parts := unquotedText.FindStringSubmatch(line)
			if parts == nil || strings.Contains(parts[2], " -") {
				return nil, fmt.Errorf("extra has %q: %w", line, err)
			}
			options = Options{{Name: fullName(parts[1]), Value: parts[2]}}
		}
		all = append(all, options...)
	}
	return all, nil
}

func parseLine(line string) (options Options, err error) {
	words := &wordReader{rest: line}
	for words.next() {
		read, err := readWord(words.word)
		if err != nil {
			return nil, err
		}
		last := &read[len(read)-1]
		if last.Bare && slices.Contains(valuedOptions, last.Name) {
			if !words.next() {
				return nil, cmp.Or(words.err, fmt.Errorf("--%s needs a value", last.Name))
			}
			last.Value, last.Bare = words.word, false
		} else if last.Bare && !slices.Contains(switchOptions, last.Name) && words.valueFollows() && words.next() {
			last.Value, last.Bare = words.word, false
		}
		value, _, commented := strings.Cut(last.Value, "#")
		if commented && words.bareHash && !slices.Contains(textOptions, last.Name) {
			last.Value = value
			words.rest = ""
		}
		options = append(options, read...)
	}
	return options, words.err
}

// readWord reads a long option or a run of short ones. The value of the last may still be to come.
func readWord(word string) (options Options, err error) {
	if long, isLong := strings.CutPrefix(word, "--"); isLong && long != "" {
		name, value, joined := strings.Cut(long, "=")
		name, _, _ = strings.Cut(name, "#")
		return Options{{Name: fullName(name), Value: value, Bare: !joined}}, nil
	}
	letters, isShort := strings.CutPrefix(word, "-")
	if !isShort || letters == "" {
		return nil, fmt.Errorf("%+q is not an option of sbatch, such as --constraint=a100", word)
	}
	for i, letter := range letters {
		name, known := shortOptions[letter]
		if !known {
			return nil, fmt.Errorf("sbatch has no option -%c", letter)
		}
		if rest := letters[i+1:]; rest != "" && (slices.Contains(valuedOptions, name) || name == "no-kill") {
			return append(options, Option{Name: name, Value: rest}), nil
		}
		options = append(options, Option{Name: name, Bare: true})
	}
	return options, nil
}

// fullName completes a long option as getopt does. One that is unknown or ambiguous is left for sbatch to judge.
func fullName(name string) string {
	known := slices.Concat(valuedOptions, switchOptions)
	if _, isAlias := optionAliases[name]; !isAlias && !slices.Contains(known, name) {
		fits := slices.DeleteFunc(known, func(k string) bool { return !strings.HasPrefix(k, name) })
		if len(fits) == 1 {
			name = fits[0]
		}
	}
	if full, isAlias := optionAliases[name]; isAlias {
		return full
	}
	return name
}

// A wordReader splits an #SBATCH line at spaces outside quotes, up to a word that starts a comment.
type wordReader struct {
	rest, word string
	// bareHash says that word has a # that was neither quoted nor escaped.
	bareHash bool
	err      error
}

func (r *wordReader) valueFollows() bool { return !strings.HasPrefix(strings.TrimSpace(r.rest), "-") }

func (r *wordReader) next() bool {
	text := strings.TrimSpace(r.rest)
	r.rest, r.bareHash = "", false
	if text == "" || text[0] == '#' {
		return false
	}
	var word strings.Builder
	var openQuote rune
	escaped := false
	for i, c := range text {
		if unicode.IsSpace(c) && openQuote == 0 && !escaped {
			r.rest = text[i:]
			break
		}
		switch {
		case escaped:
			word.WriteRune(c)
			escaped = false
		case c == '\\':
			escaped = true
		case c == openQuote:
			openQuote = 0
		case openQuote == 0 && (c == '"' || c == '\''):
			openQuote = c
		default:
			r.bareHash = r.bareHash || c == '#' && openQuote == 0
			word.WriteRune(c)
		}
	}
	if openQuote != 0 {
		r.err = fmt.Errorf("a %c is not closed", openQuote)
	}
	r.word = word.String()
	return r.err == nil
}
