#!/usr/bin/env bash
# Installs what the live tests need: programs from conda-forge, npm and apt, and
# two open models from Hugging Face. Finished parts are skipped, and no server
# is left running. Under the folder that it prints on stdout:
#
#   toolchains/bin               compilers and package managers, to put first on PATH
#   python/bin/python3           an older Python, for the old MCP library
#   ollama/bin/ollama            run with OLLAMA_MODELS set to the folder's store/
#   llama.cpp/bin/llama-server   run with -m NAME.gguf --chat-template-file chat.jinja
#   tiny.gguf                    "tiny" in Ollama: quick, but it cannot call tools
#   tools.gguf                   "tools" in Ollama: slower, and trained to call them
set -euo pipefail

dir=${AGENTCTL_LIVE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/agentctl-live}
hub=${HF_ENDPOINT:-https://huggingface.co}
server=

fail() {
	echo "live-setup: $*" >&2
	exit 1
}

# install_from_conda FOLDER PACKAGE...
install_from_conda() {
	local prefix=$dir/$1
	shift
	[[ -e $prefix/installed && $(<"$prefix/installed") == "$*" ]] && return
	command -v micromamba >/dev/null ||
		fail "micromamba is needed to install the rest; get it from https://mamba.readthedocs.io"
	echo "live-setup: installing $*" >&2
	micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
	echo "$*" >"$prefix/installed"
}

# install_from_apt PROGRAM PACKAGE, for what conda-forge lacks or the system should supply.
install_from_apt() {
	local as_root=()
	command -v "$1" >/dev/null && return
	command -v apt-get >/dev/null || fail "$1 is needed, and there is no apt-get to install it"
	[[ $(id -u) == 0 ]] || as_root=(sudo)
	echo "live-setup: installing $1" >&2
	"${as_root[@]}" apt-get update -qq >&2
	"${as_root[@]}" apt-get install -y -qq --no-install-recommends "$2" >&2
}

install_toolchains() {
	local prefix=$dir/toolchains trusted=/etc/ssl/certs/java/cacerts
	install_from_conda toolchains python=3.14 pip uv=0.12.21 poetry=2.5.1 nodejs=24 rust=1.95.0 \
		openjdk=21 maven=3.9.16 gradle=9.3.1 gcc make cmake=4.4.4 ccache=4.14
	if [[ ! -x $prefix/bin/yarn ]]; then
		PATH=$prefix/bin:$PATH npm install --global --prefix "$prefix" --silent --no-audit pnpm@10.34.11 @yarnpkg/cli-dist@4.19.0 >&2
	fi
	# Java reads no variable for a company's certificates.
	[[ ! -e $trusted ]] || ln -sf "$trusted" "$prefix/lib/jvm/lib/security/cacerts"
}

# download REPOSITORY FOLDER
download() {
	local file
	mkdir -p "$2"
	for file in config.json tokenizer.json tokenizer_config.json special_tokens_map.json model.safetensors; do
		[[ -e $2/$file ]] && continue
		curl --fail --silent --show-error --location --retry 3 --output "$2/$file.part" "$hub/$1/resolve/main/$file" ||
			fail "cannot download $file of $1; check the network, or set HF_ENDPOINT to a mirror"
		mv "$2/$file.part" "$2/$file"
	done
}

ollama() { HOME=$dir OLLAMA_MODELS=$dir/store "$dir/ollama/bin/ollama" "$@"; }

# Ollama imports models through its server. Port 0 lets the system pick a free port.
start_ollama() {
	[[ $server ]] && return
	: >"$dir/import.log"
	HOME=$dir OLLAMA_MODELS=$dir/store OLLAMA_HOST=127.0.0.1:0 OLLAMA_NO_CLOUD=1 \
		"$dir/ollama/bin/ollama" serve >"$dir/import.log" 2>&1 &
	server=$!
	trap 'kill "$server" && wait "$server" || true' EXIT
	for _ in {1..300}; do
		OLLAMA_HOST=$(sed -n 's/.*Listening on \(127[0-9.:]*\).*/\1/p' "$dir/import.log")
		[[ $OLLAMA_HOST ]] && export OLLAMA_HOST && return
		sleep 0.2
	done
	fail "Ollama did not start; see $dir/import.log"
}

# import_model NAME REPOSITORY
import_model() {
	local blob source=$dir/download/$1 from=. quantize=(--quantize q8_0)
	if [[ -e $dir/$1.gguf ]]; then
		cmp -s "$dir/chat.tmpl" "$dir/$1.tmpl" && return
		from=$dir/$1.gguf quantize=() # only the template has changed
		mkdir -p "$source"
	else
		echo "live-setup: downloading $2" >&2
		download "$2" "$source"
	fi
	start_ollama
	printf 'FROM %s\nPARAMETER stop <|im_end|>\nTEMPLATE """%s\n"""\n' "$from" "$(<"$dir/chat.tmpl")" >"$source/Modelfile"
	(cd "$source" && ollama create "$1" ${quantize[@]+"${quantize[@]}"}) >"$dir/create.log" 2>&1 ||
		fail "Ollama cannot import $2; see $dir/create.log"
	# Ollama has converted the weights to GGUF, which llama-server reads too.
	ln -sf "$(ollama show --modelfile "$1" | sed -n 's/^FROM //p')" "$dir/$1.gguf"
	cp "$dir/chat.tmpl" "$dir/$1.tmpl"
	rm -r "$source"
	# Ollama keeps its copies from before the conversion, which are four times the size.
	for blob in "$dir"/store/blobs/*; do
		grep -rq "${blob##*-}" "$dir/store/manifests" || rm "$blob"
	done
}

# SmolLM2's own chat template leaves tools out. These two, for Ollama and for
# llama.cpp, put them in the tags that the model was trained on.
write_templates() {
	local intro='You are an expert in composing functions. You have access to the following tools:'
	local rule='To call tools, answer in this format and with no other text:
<tool_call>[{"name": "tool_name", "arguments": {"argument": "value"}}]</tool_call>'

	cat >"$dir/chat.tmpl" <<EOF
{{- if or .System .Tools }}<|im_start|>system
{{ .System }}
{{- if .Tools }}
$intro
<tools>[{{ range \$i, \$tool := .Tools }}{{ if \$i }}, {{ end }}{{ json \$tool }}{{ end }}]</tools>

$rule
{{- end }}<|im_end|>
{{ end }}
{{- range .Messages }}
{{- if eq .Role "user" }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ else if eq .Role "tool" }}<|im_start|>user
The tool returned: {{ .Content }}
Now give the answer in plain words, and call no more tools.<|im_end|>
{{ else if eq .Role "assistant" }}<|im_start|>assistant
{{ .Content }}{{ if .ToolCalls }}<tool_call>[{{ range \$i, \$call := .ToolCalls }}{{ if \$i }}, {{ end }}{"name": "{{ \$call.Function.Name }}", "arguments": {{ \$call.Function.Arguments }}}{{ end }}]</tool_call>{{ end }}<|im_end|>
{{ end }}
{{- end }}<|im_start|>assistant
EOF

	cat >"$dir/chat.jinja" <<EOF
{%- set system = messages[0].content if messages[0].role == "system" else "" %}
{%- if system or tools %}<|im_start|>system
{{ system }}
{%- if tools %}{{ "\n" }}$intro
<tools>{{ tools | tojson }}</tools>

$rule
{%- endif %}<|im_end|>
{% endif %}
{%- for message in messages %}
{%- if message.role == "user" %}<|im_start|>user
{{ message.content }}<|im_end|>
{% elif message.role == "tool" %}<|im_start|>user
The tool returned: {{ message.content }}
Now give the answer in plain words, and call no more tools.<|im_end|>
{% elif message.role == "assistant" %}<|im_start|>assistant
{{ message.content or "" }}{% if message.tool_calls %}<tool_call>[{% for call in message.tool_calls %}{% if not loop.first %}, {% endif %}{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}{% endfor %}]</tool_call>{% endif %}<|im_end|>
{% endif %}
{%- endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}
EOF
}

mkdir -p "$dir"
dir=$(cd "$dir" && pwd)
for program in curl git jq openssl chromium; do
	install_from_apt "$program" "$program"
done
install_from_apt ip iproute2
install_from_apt bwrap bubblewrap
install_toolchains
install_from_conda python python=3.13 pip
install_from_conda ollama 'ollama=0.24.0=cpu*'
install_from_conda llama.cpp 'llama.cpp=9222=cpu*'
write_templates
import_model tiny HuggingFaceTB/SmolLM2-135M-Instruct
import_model tools HuggingFaceTB/SmolLM2-1.7B-Instruct
echo "$dir"
