package slurm

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// gpuGres matches one generic resource that is GPUs: its name with any type, and its count if it has one.
var gpuGres = regexp.MustCompile(`^((?:gres[:/])?gpu(?::[^:]+?)??)(?::(\d+))?$`)

// chooseGPUs asks for the GPUs of one run, unless the user has asked for some.
func (r *JobRequest) chooseGPUs(total demand) error {
	if r.GPUsPerRun > 1 && total.dataSetRuns == 0 {
		r.note("gpus_per_run is left aside: it splits a data set's images, and no such run here uses a GPU")
		r.GPUsPerRun = 0
	}
	resources := strings.FieldsFunc(r.Gres, func(c rune) bool { return c == ',' })
	if total.gpuRuns == 0 {
		if r.siteGres {
			// The site's default says how to spell a GPU; it is no reason to hold one.
			r.Gres = strings.Join(slices.DeleteFunc(resources, gpuGres.MatchString), ",")
		}
		return nil
	}
	_, inExtra := r.extraOption("--gres", "--gpus", "-G", "--gpus-per-node", "--gpus-per-task", "--gpus-per-socket")
	wanted := max(r.GPUsPerRun, 1)
	if r.Gres == "" && !inExtra {
		r.Gres = fmt.Sprint("gpu:", wanted)
		return nil
	}
	for i, resource := range resources {
		parts := gpuGres.FindStringSubmatch(resource)
		if parts == nil {
			continue
		}
		count, _ := strconv.Atoi(parts[2])
		if max(count, 1) >= wanted {
			return nil
		}
		if !r.siteGres {
			return fmt.Errorf("gpus_per_run is %d, but gres is %q; ask for %s:%d", wanted, r.Gres, parts[1], wanted)
		}
		resources[i] = fmt.Sprint(parts[1], ":", wanted)
		r.Gres = strings.Join(resources, ",")
		return nil
	}
	if !inExtra {
		r.note("gres %q names no gpu; unless that is how this cluster gives one, add gpu:%d", r.Gres, wanted)
	}
	return nil
}

// noteHostBound names the algorithms that would hold a GPU and leave it mostly idle.
func (r *JobRequest) noteHostBound(work Workload) {
	var names []string
	for cell := range work.Grid.Counts(work.Runs) {
		if name := cell.Algorithm.Def.Name; cell.HostBound && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) > 0 {
		r.note("the host, not the GPU, will set the pace of %s: one core makes their candidates and uploads each",
			strings.Join(names, ", "))
	}
}
