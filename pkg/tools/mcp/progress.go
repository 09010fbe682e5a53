package mcp

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A progressRouter takes each notification to the live output of its call.
type progressRouter struct {
	lastToken atomic.Int64
	listeners sync.Map // token to *listener
}

type listener struct {
	mu   sync.Mutex
	live io.Writer
}

// subscribe returns a call's token. After unsubscribe, live is not written.
func (r *progressRouter) subscribe(live io.Writer) (token string, unsubscribe func()) {
	token = strconv.FormatInt(r.lastToken.Add(1), 10)
	l := &listener{live: live}
	r.listeners.Store(token, l)
	return token, func() {
		r.listeners.Delete(token)
		l.mu.Lock()
		defer l.mu.Unlock()
		l.live = io.Discard
	}
}

func (r *progressRouter) route(_ context.Context, request *sdk.ProgressNotificationClientRequest) {
	progress := request.Params
	found, ok := r.listeners.Load(fmt.Sprint(progress.ProgressToken))
	if !ok {
		return
	}
	count := strconv.FormatFloat(progress.Progress, 'f', -1, 64)
	if progress.Total > 0 {
		count += "/" + strconv.FormatFloat(progress.Total, 'f', -1, 64)
	}
	l := found.(*listener)
	l.mu.Lock()
	defer l.mu.Unlock()
	fmt.Fprintln(l.live, strings.TrimSpace(count+" "+progress.Message))
}
