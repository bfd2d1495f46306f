package slurm

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"msnsweep/param"
)

// Settings are the site's rules and a task's resources. Empty fields are left to the plan's defaults.
type Settings struct {
	Partition, Account, QOS, Time, Mem, Gres string
	Nodes, CPUs, Tasks, Throttle, GPUsPerRun int
	// Binary and Setup hold one entry a line.
	Binary, Setup string
	// Extra are the user's further options, and environment those that sbatch finds in its variables.
	Extra, environment Options
	// omitted names the options for which the script states no default.
	omitted []string
	// replaced names the options that an earlier place's `extra` had, and the one that counts has not.
	replaced []string
	// siteGres says that Gres, if set, is only the site's default.
	siteGres bool
}

var (
	memoryOptions = []string{"mem", "mem-per-cpu", "mem-per-gpu"}
	cpuOptions    = []string{"cpus-per-task", "cpus-per-gpu"}
	// gpuOptions are the ways to ask for GPUs without --gres.
	gpuOptions = []string{"gpus", "gpus-per-node", "gpus-per-socket", "gpus-per-task"}
)

// keyOptions gives the options that say what a key says, the key's own first. Only one of them may reach sbatch.
var keyOptions = map[string][]string{
	"partition": {"partition"}, "account": {"account"}, "qos": {"qos"}, "time": {"time"}, "nodes": {"nodes"},
	"cpus": cpuOptions, "mem": memoryOptions, "gres": append([]string{"gres"}, gpuOptions...),
}

// Merge checks the site's defaults and the layers above them, and lets later ones win, key by key.
// That also holds between a key and an option in `extra` that says the same. sbatch's variables beat both.
func Merge(site param.Values, layers ...param.Values) (Settings, error) {
	given := param.Values{}
	layerOf := map[string]int{}
	layers = append([]param.Values{site}, layers...)
	for i, layer := range layers {
		maps.Copy(given, layer)
		for key := range layer {
			layerOf[key] = i
		}
	}
	v, err := Keys.Resolve(given, false)
	if err != nil {
		return Settings{}, err
	}
	extra, err := parseOptions(v.Text("extra"))
	if err != nil {
		return Settings{}, err
	}
	if option, found := extra.find("wrap", "help", "usage", "version"); found {
		return Settings{}, fmt.Errorf("extra has --%s, with which sbatch would not run the plan", option.Name)
	}
	if _, err := parseSetup(v.Text("setup")); err != nil {
		return Settings{}, err
	}
	s := Settings{Extra: extra, environment: environmentOptions(), siteGres: layerOf["gres"] == 0}
	s.replaced = replacedOptions(layers[:layerOf["extra"]], extra)
	if _, inExtra := extra.find("nodes"); inExtra && layerOf["nodes"] == layerOf["extra"] {
		if nodes, _ := v["nodes"].(int); nodes > 1 {
			return Settings{}, errors.New("nodes and extra both give the number of nodes; keep one")
		}
	}
	for _, key := range Keys {
		names := keyOptions[key.Name]
		if names == nil {
			continue
		}
		_, inEnvironment := s.environment.find(names...)
		if inEnvironment || v[key.Name] != key.Default && layerOf[key.Name] > layerOf["extra"] {
			s.Extra = s.Extra.without(displaced(names, v[key.Name], inEnvironment)...)
		}
		if v[key.Name] == leftOut {
			s.omitted = append(s.omitted, names[0])
			v[key.Name] = key.Default
		}
		if gres, isGres := v[key.Name].(string); isGres && key.Name == "gres" && s.said(gpuOptions...) {
			v[key.Name] = withoutGPUs(gres)
		} else if s.said(names...) {
			v[key.Name] = key.Default
		}
	}
	s.Partition, s.Account, s.QOS = v.Text("partition"), v.Text("account"), v.Text("qos")
	s.Time, s.Mem, s.Gres = v.Text("time"), v.Text("mem"), v.Text("gres")
	s.Nodes, s.CPUs, s.GPUsPerRun = v.Int("nodes"), v.Int("cpus"), v.Int("gpus_per_run")
	s.Tasks, s.Throttle = v.Int("tasks"), v.Int("throttle")
	s.Binary, s.Setup = v.Text("binary"), v.Text("setup")
	return s, nil
}

func replacedOptions(earlier []param.Values, extra Options) (names []string) {
	for _, layer := range earlier {
		// A place that does not count may hold a mistake.
		v, _ := Keys.Resolve(param.Values{"extra": layer["extra"]}, false)
		text, _ := v["extra"].(string)
		options, _ := parseOptions(text)
		for _, option := range options {
			if _, kept := extra.find(option.Name); !kept && !slices.Contains(names, "--"+option.Name) {
				names = append(names, "--"+option.Name)
			}
		}
	}
	return names
}

// displaced are those of a key's options that give way to its value, or to a variable.
func displaced(names []string, value any, byVariable bool) []string {
	if gres, _ := value.(string); names[0] == "gres" && !byVariable && gres != leftOut && gres == withoutGPUs(gres) {
		return names[:1] // other resources go with any request for GPUs
	}
	return names
}

// Option returns the value that sbatch will take for any of those options from `extra` or its variables.
func (s Settings) Option(names ...string) (value string, found bool) {
	option, found := slices.Concat(s.Extra, s.environment).find(names...)
	return option.Value, found
}

// said says that the user has given any of those options in `extra` or a variable.
func (s Settings) said(names ...string) bool {
	_, found := s.Option(names...)
	return found
}

// value is what sbatch will take for an option of which the script's own line would say own.
func (s Settings) value(name, own string) string {
	if value, found := s.Option(name); found {
		return value
	}
	return own
}

// open says that a default is wanted for the first of those options.
func (s Settings) open(names ...string) bool {
	return !s.said(names...) && !slices.Contains(s.omitted, names[0])
}

// Clusters are those that the job may go to, as --clusters takes them. It is empty for the local one.
func (s Settings) Clusters() string { return s.value("clusters", "") }

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(c rune) bool { return c == ',' })
}
