package openai

import (
	"cmp"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/internal/wire"
)

// partForms holds one wire's templates for the parts of a message.
type partForms struct {
	text, image, pdf string
	marksShared      bool // the start that other conversations share ends in a cacheMark
}

func (f partForms) userMessage(turn wire.Turn) (wire.JSON, error) {
	if err := turn.CheckFiles(wire.IsImageOrPDF); err != nil {
		return nil, err
	}
	out := wire.Format(`{"role":"user","content":`)
	shared, own := turn.Parts()
	isMarked := f.marksShared && turn.EndsShared()
	if len(shared.Files) == 0 && !isMarked { // in the usual order, the shared text already comes first
		f.addContent(&out, turn.Text, turn.Files)
		out.Add(`}`)
		return out, nil
	}
	out.Add(`[`)
	f.addParts(&out, "", shared.Files)
	f.addParts(&out, shared.Text, nil)
	if isMarked {
		out = out[:len(out)-1] // reopens the last part
		out.Add(cacheMark + "}")
	}
	f.addParts(&out, own.Text, own.Files)
	out.Add(`]}`)
	return out, nil
}

// addContent adds a string, or a list of parts if there are files.
func (f partForms) addContent(out *wire.JSON, text string, files []llm.File) {
	if len(files) == 0 {
		out.Add(`?`, text)
		return
	}
	out.Add(`[`)
	f.addParts(out, text, files)
	out.Add(`]`)
}

func (f partForms) addParts(out *wire.JSON, text string, files []llm.File) {
	if text != "" {
		out.Add(f.text, text)
	}
	for _, file := range files {
		if wire.IsPDF(file) {
			out.Add(f.pdf, cmp.Or(file.Name, "document.pdf"), wire.DataURL(file))
		} else {
			out.Add(f.image, wire.DataURL(file))
		}
	}
}
