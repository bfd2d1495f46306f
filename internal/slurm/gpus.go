package slurm

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"msnsweep/internal/words"
)

// gpuGres matches one generic resource that is GPUs: its name with any type, and its count if it has one.
var gpuGres = regexp.MustCompile(`^((?:gres[:/])?gpu(?::[^:]+?)??)(?::(\d+))?$`)

// chooseGPUs asks for the GPUs of one run, unless the user has asked for some.
func (r *JobRequest) chooseGPUs(total demand) error {
	if r.GPUsPerRun > 1 && total.dataSetRuns == 0 {
		r.note("gpus_per_run is left aside: it splits a data set's images, and no such run here uses a GPU")
		r.GPUsPerRun = 0
	}
	if total.gpuRuns == 0 {
		if r.siteGres {
			// The site's default says how to spell a GPU; it is no reason to hold one.
			r.Gres = withoutGPUs(r.Gres)
		}
		return nil
	}
	if option, found := slices.Concat(r.Extra, r.environment).find(keyOptions["gres"]...); found {
		return r.checkGPUs("--"+option.Name, option.Value, r.gpusAsked())
	}
	if !r.open("gres") || r.perTask(gpus) > 0 {
		return nil
	}
	wanted := max(r.GPUsPerRun, 1)
	resources := splitList(r.Gres)
	i := slices.IndexFunc(resources, gpuGres.MatchString)
	switch {
	case r.Gres == "":
		resources = []string{fmt.Sprint("gpu:", wanted)}
	case i < 0:
		r.note("gres %q names no gpu; unless that is how this cluster gives one, add gpu:%d", r.Gres, wanted)
	case r.siteGres && gresCount(resources) < wanted:
		resources[i] = fmt.Sprint(gpuGres.FindStringSubmatch(resources[i])[1], ":", wanted)
	}
	r.Gres = strings.Join(resources, ",")
	return r.checkGPUs("gres", r.Gres, gresCount(resources))
}

// withoutGPUs returns the other generic resources of a list.
func withoutGPUs(gres string) string {
	return strings.Join(slices.DeleteFunc(splitList(gres), gpuGres.MatchString), ",")
}

// gpusAsked is how many GPUs the job asks for on each node.
func (r *JobRequest) gpusAsked() int {
	count := func(name string) (total int) {
		for _, item := range splitList(r.value(name, "")) {
			total += parseCount(item[strings.LastIndex(item, ":")+1:]) // after any type
		}
		return total
	}
	return max(gresCount(splitList(r.value("gres", r.Gres))), count("gpus-per-node"),
		(count("gpus")+r.nodesAsked()-1)/r.nodesAsked(), count("gpus-per-socket")*max(1, count("sockets-per-node")),
		max(count("gpus-per-task"), r.perTask(gpus))*r.tasksPerNode())
}

// gresCount is the number of GPUs among generic resources.
func gresCount(resources []string) (total int) {
	for _, resource := range resources {
		if parts := gpuGres.FindStringSubmatch(resource); parts != nil {
			total += parseCount(cmp.Or(parts[2], "1"))
		}
	}
	return total
}

// checkGPUs holds the number of GPUs that a setting gives, or 0 if that is not known, to gpus_per_run.
func (r *JobRequest) checkGPUs(setting, value string, count int) error {
	switch wanted := max(r.GPUsPerRun, 1); {
	case 0 < count && count < wanted:
		return fmt.Errorf("gpus_per_run is %d, but %s is %q; ask for %d GPUs there", wanted, setting, value, wanted)
	case count%wanted > 0:
		r.note("gpus_per_run is %d, so %s %q leaves %s idle", wanted, setting, value, words.Count(count%wanted, "GPU"))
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
