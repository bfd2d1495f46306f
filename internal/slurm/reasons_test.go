package slurm

import (
	"maps"
	"strings"
	"testing"
)

func TestAReasonThatNeverClearsSaysWhatToChange(t *testing.T) {
	for change, reasons := range map[string][]string{
		"more --cpus or":  {"QOSMinCpuNotSatisfied", "QOSMinCPUsNotSatisfied"},
		"more --gres or":  {"QOSMinGRES"},
		"more --mem or":   {"QOSMinMemory"},
		"more --nodes or": {"QOSMinNode"},
		"less --cpus or": {
			"QOSMaxCpuPerJobLimit", "QOSMaxCpusPerJobLimit", "QOSMaxCpuPerNode", "AssocMaxCpuPerNode",
			"AssocMaxCpuMinutesPerJobLimit",
		},
		"less --mem or":                 {"QOSMaxMemoryPerNode", "AssocMaxMemPerJob", "QOSMaxMemoryMinutesPerJob"},
		"less --nodes or":               {"QOSMaxNodePerJobLimit", "AssocMaxNodeMinutesPerJob"},
		"less --gres or":                {"QOSMaxGRESPerNode", "AssocMaxGRESPerJob"},
		"less --cpus, --mem or --gres ": {"QOSMaxBillingPerNode", "AssocMaxEnergyPerJob", "QOSMaxUnknownPerJob"},
		"--licenses":                    {"QOSMinLicense", "AssocMaxLicensePerJob"},
		"shorter --time": {
			"PartitionTimeLimit", "QOSTimeLimit", "AssociationTimeLimit", "AssocMaxWallDurationPerJobLimit", "DeadLine",
		},
		"allowance": {
			"AssocGrpCPUMinutesLimit", "AssocGrpBillingMinutes", "QOSGrpUnknownMinutes", "QOSGrpWallLimit",
		},
		"scontrol release": {
			"JobHeldUser", "JobHoldMaxRequeue", "launch failed requeued held", "job requeued in held state",
			"user_env_retrieval_failed_requeued_held",
		},
		"administrator": {"JobHeldAdmin", "PartitionDown", "PartitionInactive"},
		"--account": {
			"InvalidAccount", "AccountNotAllowed",
			"Job's account not permitted to use this partition (a allows b not c)",
		},
		"--qos":         {"InvalidQOS", "QOSNotAllowed", "Job's QOS not permitted to use this partition (a denies b)"},
		"--constraint":  {"BadConstraints", "NodeDown", "ReqNodeNotAvail, UnavailableNodes:n[1-2]"},
		"--reservation": {"ReservationDeleted", "ReservationInvalid", "Reservation course was deleted"},
		"--dependency":  {"DependencyNeverSatisfied"},
		"other --nodes": {"PartitionNodeLimit"},
		"closed to it":  {"PartitionConfig"},
		"more --cpus":   {"MaxMemPerLimit"},
	} {
		for _, reason := range reasons {
			if remedy := remedyFor(reason); !strings.Contains(remedy, change) {
				t.Errorf("%s: got %q, want %q in it", reason, remedy, change)
			}
		}
	}
}

func TestOtherReasonsClear(t *testing.T) {
	for _, reason := range []string{
		"", "Priority", "Resources", "Dependency", "BeginTime", "Reservation", "Licenses", "Constraints", "Cleaning",
		"JobArrayTaskLimit", "QOSUsageThreshold", "InvalidReason", "SchedDefer", "MaxPoweredUpNodes",
		"QOSMaxCpuPerUserLimit", "QOSMaxJobsPerUserLimit", "QOSMaxNodePerUserLimit", "MaxGRESPerAccount",
		"AssocMaxJobsLimit", "AssocGrpGRES", "QOSGrpMemLimit", "AssocGrpCPURunMinutesLimit", "QOSGrpNodeRunMinutes",
		"MaxCpuRunMinsPerUser", "ReqNodeNotAvail, Reserved for maintenance", "ReqNodeNotAvail, UnavailableNodes:",
		"Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority partitions",
	} {
		if remedy := remedyFor(reason); remedy != "" {
			t.Errorf("%s: %s", reason, remedy)
		}
	}
}

func TestAJobBehindAStuckOneIsStuck(t *testing.T) {
	waiting := func(job, dependency string) TaskState {
		return TaskState{Job: job, State: "PENDING", Reason: "Dependency", Dependency: dependency}
	}
	tasks := []TaskState{
		waiting("9", "afterany:3_*(unfulfilled),afterany:8_*(unfulfilled)"),
		waiting("8", "afterok:7_1(unfulfilled)"),
		waiting("10", "afterany:7_0(unfulfilled)"),
		waiting("11", "afterany:7_*(unfulfilled)?afterany:3(unfulfilled)"),
		{Cluster: "far", Job: "12", State: "PENDING", Dependency: "afterany:7_*(unfulfilled)"},
		{Job: "7", Index: 0, State: "RUNNING"},
		{Job: "7", Index: 1, State: "PENDING", Remedy: "release it"},
	}
	markBlocked(tasks)
	for i, want := range []string{"8", "7", "", "", ""} {
		if got := tasks[i]; got.Blocker != want || got.Stuck() != (want != "") {
			t.Errorf("job %s waits for %q, want %q", got.Job, got.Blocker, want)
		}
	}
}

func TestASingletonWaitsForAnEarlierStuckJobOfItsName(t *testing.T) {
	singleton := func(job, name string) TaskState {
		return parseQueueRow("", []string{job, "0", "PENDING", "Dependency", name, "", "singleton(unfulfilled)"})
	}
	tasks := []TaskState{singleton("9", "a"), singleton("10", "a"), singleton("8", "a"), singleton("11", "b")}
	tasks[0].Remedy = "it is held"
	markBlocked(tasks)
	if tasks[1].Blocker != "9" || tasks[2].Stuck() || tasks[3].Stuck() {
		t.Errorf("got %+v", tasks)
	}
}

func TestAmountsOfResources(t *testing.T) {
	got := parseAmounts("cpu=2,mem=1.50G,gres/gpu:a100=0,billing=2K,3")
	want := map[string]float64{"cpu": 2, "mem": 1536, "gres/gpu:a100": 0, "billing": 2048, "jobs": 3}
	if !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
