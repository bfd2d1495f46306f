package e2e

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"msnsweep/internal/compute/computetest"
)

const digitSweep = `seeds = 1
population = 10
max_steps = 30
[[algorithm]]
name = "msn"
[[algorithm]]
name = "sgd"
[[algorithm]]
name = "pgpe"
batch = 16
[[problem]]
name = "mnist"
network = ["maxpool 2", "conv 3x3 4", "prelu", "dense 10"]
images = 64
target = 100
`

func TestFetchedDigitsAreTrainedOn(t *testing.T) {
	mirror := httptest.NewServer(http.FileServer(http.Dir(computetest.MNIST(t))))
	defer mirror.Close()
	p := newProject(t, map[string]string{"s.toml": digitSweep})
	p.env = append(p.env, "HOME="+p.dir, "XDG_CACHE_HOME=")
	refused := func(phrase string, args ...string) {
		t.Helper()
		if stdout, stderr := p.call(2, p.binary, args...); stdout != "" || !strings.Contains(stderr, phrase) {
			t.Errorf("%q: want only a message with %q, got:\n%s%s", args, phrase, stdout, stderr)
		}
	}
	refused("msnsweep fetch mnist", "plan", "s.toml")
	refused(`nearest: "mnist"`, "fetch", "minst", "--mirror", mirror.URL)
	refused("want an http://", "fetch", "mnist", "--mirror", p.dir)
	p.call(1, p.binary, "fetch", "fashion-mnist", "--mirror", mirror.URL)

	p.call(0, p.binary, "fetch", "mnist", "--mirror", mirror.URL)
	p.call(0, p.binary, "run", "s.toml", "--device", "cpu")
	p.wantCells("out/s", 3, map[string]string{"dim": "5811", "solved": "1"})
	if weights, _ := filepath.Glob(filepath.Join(p.dir, "out", "s", "weights", "*.safetensors")); len(weights) != 3 {
		t.Errorf("the saved weights are %q", weights)
	}
	refused("covariance", "run", "s.toml", "--algorithms", "cmaes")
	refused("gradients", "run", "s.toml", "--problems", "ackley", "--algorithms", "sgd")
}
