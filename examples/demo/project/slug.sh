#!/bin/sh
# Prints the part of a URL for a title: "Hello World" gives hello-world.
printf '%s\n' "$1" | tr '[:upper:]' '[:lower:]' | sed 's/ /-/'
