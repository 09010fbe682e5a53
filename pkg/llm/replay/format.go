// Package replay saves the traffic between a run and its providers, and serves
// it back later without a key or a network. Both work beneath the wires, as
// HTTP transports, so a replay runs all the code that the real run did.
//
//	recorder, err := replay.Create("run.rec", nil)
//	found, err := catalog.Catalog{Transport: recorder}.Resolve(ctx, choice)
//	recorder.Begin(task, nil, found) // then run the task on found.Model, and Close
//
//	player, err := replay.Open("run.rec")
//	player.Begin(task, nil) // then run the task on player.Models()[0]
//
// docs/formats.md describes the file.
package replay

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"path"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/internal/wire"
)

const (
	formatName    = "agentctl-recording"
	formatVersion = 1
)

// header is the first line.
type header struct {
	Format  string  `json:"format"`
	Version int     `json:"version"`
	Task    string  `json:"task"`
	Models  []model `json:"models"`
}

type model struct {
	Provider      string     `json:"provider"`
	Model         string     `json:"model"`
	API           string     `json:"api"`
	Server        string     `json:"server"`
	ContextWindow int        `json:"contextWindow,omitempty"`
	Price         *llm.Price `json:"price,omitempty"`

	MaxOutputTokens int             `json:"maxOutputTokens,omitempty"`
	NoImages        bool            `json:"noImages,omitempty"`
	NoPDFs          bool            `json:"noPdfs,omitempty"`
	ServiceTier     llm.ServiceTier `json:"serviceTier,omitempty"`
}

// entry is any later line: the start of a call, a piece of its response, or its
// failure. It names its call because one may still be read as the next begins.
type entry struct {
	Call int `json:"call"`

	Endpoint string            `json:"endpoint,omitempty"`
	Request  string            `json:"request,omitempty"`
	Status   int               `json:"status,omitempty"`
	Header   map[string]string `json:"header,omitempty"`

	Body   string `json:"body,omitempty"`
	Binary []byte `json:"base64,omitempty"`

	Error string   `json:"error,omitempty"`
	Code  llm.Code `json:"code,omitempty"`
}

func digestTask(text string, files []llm.File) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%d:%s", len(text), text)
	for _, file := range files {
		fmt.Fprintf(hash, "%d:", len(file.Data))
		hash.Write(file.Data)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// digestRequest hashes the request's body, and leaves it to be sent.
func digestRequest(req *http.Request) (string, error) {
	body, err := wire.ComparableBody(req)
	if err != nil {
		return "", err
	}
	defer body.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, body); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// endpointOf tells a wire's calls apart without the base URL, which may hold a secret.
func endpointOf(req *http.Request) string { return path.Base(req.URL.Path) }

func closeBody(req *http.Request) {
	if req.Body != nil {
		req.Body.Close()
	}
}
