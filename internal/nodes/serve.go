package nodes

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"net/rpc/jsonrpc"
	"sync/atomic"
	"time"
)

// A Service has methods that net/rpc can call. Close ends whatever they have started.
type Service interface{ Close() }

// Serve is the node's side of Start. It answers calls until the input or ctx ends, and the service's context with it.
func Serve(
	ctx context.Context, input io.Reader, output io.WriteCloser,
	open func(ctx context.Context, briefing []byte) (Service, error),
) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lines := bufio.NewReader(input)
	briefing, err := lines.ReadBytes('\n')
	if err != nil {
		return fmt.Errorf("reading what to do: %w", err)
	}
	service, err := open(ctx, briefing)
	if err != nil {
		return err
	}
	defer service.Close()
	defer cancel()
	server := rpc.NewServer()
	node := &pinged{}
	if err := errors.Join(server.RegisterName("Service", service), server.RegisterName("Node", node)); err != nil {
		return err
	}
	if _, err := fmt.Fprintln(output, readyLine); err != nil {
		return err
	}
	go server.ServeCodec(jsonrpc.NewServerCodec(stream{endingReader{lines, cancel}, output}))
	// A node that is cut off is not always told so, and must not go on simulating for nobody.
	for node.missed.Add(1) <= abandonedPings {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pingPeriod):
		}
	}
	return errors.New("the job's first node has gone silent")
}

// abandonedPings is well beyond the time in which the other side gives a silent node up.
const abandonedPings = 4 * lostPings

// pinged counts the periods since the latest ping.
type pinged struct{ missed atomic.Int32 }

// Ping shows that the node is alive.
func (p *pinged) Ping(int, *int) error {
	p.missed.Store(0)
	return nil
}

// An endingReader tells of its end at once. The server itself would first wait for the calls under way.
type endingReader struct {
	io.Reader
	ended func()
}

func (r endingReader) Read(data []byte) (int, error) {
	n, err := r.Reader.Read(data)
	if err != nil {
		r.ended()
	}
	return n, err
}
