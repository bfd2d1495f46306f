package campaign

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/cuda"
	"msnsweep/internal/results"
	"msnsweep/internal/slurm"
	"msnsweep/internal/sweep"
	"msnsweep/internal/words"
)

// setDevice fixes the device. Until then the grid supposes a GPU, unless the CPU was asked for.
func (c *Campaign) setDevice(device string) error {
	if c.Device != device {
		c.DeviceUnasked = true
	}
	c.Device = device
	if device == CPU && c.anyCell(onGPU) {
		return c.expand(false)
	}
	return nil
}

// reopenDevice undoes an earlier command's choice of the CPU, unless the user made it or runs depend on it.
func (c *Campaign) reopenDevice(done *results.RunSet) error {
	c.DeviceUnasked = c.DeviceUnasked && c.Inherited
	if c.Device != CPU || !c.DeviceUnasked {
		return nil
	}
	withGPU, err := c.Sweep.Expand(true)
	if err != nil {
		return WrongInput(err)
	}
	if c.hasBegun(c.grid, withGPU, done) {
		if c.Planned {
			c.Log("this folder's networks have begun on the CPU and stay there; " +
				"--device cuda does their runs anew, as separate FP16 runs")
		}
		return nil
	}
	c.Device, c.grid = Auto, withGPU
	return nil
}

// hasBegun says that a grid has finished or saved runs that would not count in the grid for the other device.
func (c *Campaign) hasBegun(grid, other *sweep.Grid, done *results.RunSet) bool {
	own := map[string]bool{}
	for i, cell := range grid.Cells {
		if cell.ID != other.Cells[i].ID {
			own[cell.ID] = true
			if slices.ContainsFunc(grid.Seeds, func(seed int64) bool { return done.Has(cell.ID, seed) }) {
				return true
			}
		}
	}
	saved, _ := c.Folder.SavedStates()
	return slices.ContainsFunc(saved, func(state results.SavedState) bool { return own[state.CellID] })
}

func (c *Campaign) anyCell(is func(sweep.Cell) bool) bool {
	return slices.ContainsFunc(c.grid.Cells, is)
}

func onGPU(cell sweep.Cell) bool         { return cell.GPU }
func inFP16(cell sweep.Cell) bool        { return cell.FP16 }
func splitsImages(cell sweep.Cell) bool  { return cell.ScoresOnGPU() }
func decodesInFP16(cell sweep.Cell) bool { return cell.FP16 && !cell.ScoresOnGPU() }

func (c *Campaign) gpuRuns(runs sweep.Selection) (total int) {
	for cell, count := range c.grid.Counts(runs) {
		if cell.GPU {
			total += count
		}
	}
	return total
}

// chooseDevice sets the device for runs on this machine, and describes the choice.
func (c *Campaign) chooseDevice(wanted bool) (gpus []compute.Backend, choice string, err error) {
	if c.GPUsPerRun > 1 && !c.anyCell(splitsImages) {
		return nil, "", WrongInput(fmt.Errorf(
			"--gpus-per-run splits a data set's images over GPUs, and no run here scores any on one (device %s)",
			c.Device))
	}
	// Asked for by name, a GPU must be there even if no run needs it: that is how users test for one.
	if c.Device == CPU || !wanted && (c.Device == Auto || c.anyCell(onGPU)) {
		if !c.anyCell(onGPU) {
			return nil, "; device cpu", c.setDevice(CPU)
		}
		return nil, "; the GPU's runs are all done", c.setDevice(CUDA)
	}
	cards, err := cuda.Open()
	switch {
	case err == nil:
		if gpus, err = cuda.Teams(cards, c.GPUsPerRun); err != nil {
			return nil, "", WrongInput(fmt.Errorf("--gpus-per-run: %w", err))
		}
		return gpus, c.describeGPUs(gpus, len(cards)), c.setDevice(CUDA)
	case c.GPUsPerRun > 1:
		return nil, "", WrongInput(fmt.Errorf("--gpus-per-run: no usable GPU: %w", err))
	case c.Device == CUDA && !c.Inherited:
		return nil, "", WrongInput(fmt.Errorf("--device cuda: no usable GPU: %w", err))
	case c.Device == CUDA && c.anyCell(inFP16):
		return nil, "", WrongInput(fmt.Errorf(
			"this folder's sweep runs its networks on a GPU, and there is no usable one here: %w; "+
				"--device cpu does its FP16 runs anew, as separate FP32 runs", err))
	}
	return nil, fmt.Sprintf("; device cpu, as there is no usable GPU:\n  %v", err), c.setDevice(CPU)
}

func (c *Campaign) describeGPUs(gpus []compute.Backend, cards int) string {
	names := make([]string, len(gpus))
	for i, gpu := range gpus {
		names[i] = gpu.Device()
	}
	text := "; device cuda: networks run on " + strings.Join(names, ", ")
	if idle := cards - len(gpus)*max(c.GPUsPerRun, 1); idle > 0 {
		text += "; that leaves " + words.Count(idle, "GPU") + " idle"
	}
	if planned, _ := c.Sweep.Cluster[slurm.GPUsPerRun.Name].(int); planned > 1 && c.GPUsPerRun == 0 {
		text += fmt.Sprintf("; [slurm] is for plans, so give --gpus-per-run %d to split runs here too", planned)
	}
	return text
}

// planDevice sets the device for runs on the cluster, and finds a partition for those that need a GPU.
func (c *Campaign) planDevice(ctx context.Context, request *slurm.JobRequest, done *results.RunSet) error {
	if err := c.reopenDevice(done); err != nil {
		return err
	}
	if !c.anyCell(onGPU) {
		return c.setDevice(CPU)
	}
	if c.gpuRuns(c.grid.Missing(done)) == 0 {
		return c.setDevice(CUDA)
	}
	onCPU, err := c.Sweep.Expand(false)
	if err != nil {
		return WrongInput(err)
	}
	required := c.Device == CUDA && !c.DeviceUnasked || c.hasBegun(c.grid, onCPU, done)
	// A sweep of the first edition goes on with the GPU that it was promised.
	wanted := required || request.AsksForGPUs() || c.anyCell(decodesInFP16)
	if !wanted && !c.workload(c.grid, done).GPUHelps(c.workload(onCPU, done)) {
		c.Log("a GPU would hardly speed these runs up, so this plan is for the CPU; --device cuda asks for one")
		return c.setDevice(CPU)
	}
	placed, err := request.PlaceOnGPU(ctx, required)
	if err != nil {
		return WrongInput(err)
	}
	if !placed {
		return c.setDevice(CPU)
	}
	return c.setDevice(CUDA)
}

// openTaskGPUs returns a task's GPUs, in teams of that size, and the number of cards. With too
// few for a team, each card works alone: the results are the same, and the allocation is not lost.
func (c *Campaign) openTaskGPUs(perRun int) (gpus []compute.Backend, count int, err error) {
	cards, err := cuda.Open()
	if err != nil {
		return nil, 0, err
	}
	if gpus, err = cuda.Teams(cards, perRun); err != nil {
		c.Log(fmt.Sprintf("%v; each run gets one", err))
		return cards, len(cards), nil
	}
	return gpus, len(cards), nil
}
