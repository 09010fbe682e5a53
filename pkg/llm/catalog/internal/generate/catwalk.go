package main

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
)

type catwalkModel struct {
	ID        string  `json:"id"`
	Window    float64 `json:"context_window"`
	In        float64 `json:"cost_per_1m_in"`
	Out       float64 `json:"cost_per_1m_out"`
	InCached  float64 `json:"cost_per_1m_in_cached"`
	OutCached float64 `json:"cost_per_1m_out_cached"`
}

// addCatwalk reads the data files of Catwalk's latest release. Its code is not
// built, so it does not matter that the go command may find it too new.
func (t table) addCatwalk() error {
	download := exec.Command("go", "mod", "download", "-json", "charm.land/catwalk@latest")
	download.Dir = os.TempDir() // outside this module
	report, err := download.Output()
	var module struct{ Path, Version, Zip string }
	if json.Unmarshal(report, &module) != nil || module.Zip == "" {
		return fmt.Errorf("cannot download Catwalk: %w: %s", err, report)
	}
	files, err := zip.OpenReader(module.Zip)
	if err != nil {
		return err
	}
	defer files.Close()
	for _, gateway := range []string{"openrouter", "vercel"} {
		data, err := fs.ReadFile(files, module.Path+"@"+module.Version+"/internal/providers/configs/"+gateway+".json")
		if err != nil {
			return err
		}
		var provider struct{ Models []catwalkModel }
		if err := json.Unmarshal(data, &provider); err != nil {
			return err
		}
		for _, model := range provider.Models {
			read, write := cachePrices(model)
			t[gateway+"\t"+model.ID] = row{window: model.Window, prices: [3]string{rates(model.In, model.Out, read, write)}}
		}
	}
	return nil
}

// cachePrices sorts out Catwalk's two cache prices. "In" is meant to be the
// write and "out" the read, but some rows have the read in "in", with nothing
// or the plain output price in "out". So their sizes decide: a read costs less
// than plain input, and a write costs more.
func cachePrices(model catwalkModel) (read, write float64) {
	for _, price := range []float64{model.InCached, model.OutCached} {
		if price > 0 && price < model.In {
			read = price
		}
	}
	if model.InCached > model.In {
		write = model.InCached
	}
	return read, write
}
