#!/usr/bin/env bash
# Installs the package outside the checkout, from npm pack's file and from a git URL, and uses each as a stranger would.
set -euo pipefail
source=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Compilers that only fail stand in front of the real ones.
mkdir "$work/bin"
for tool in cc c++ gcc g++ clang make cmake node-gyp; do
  printf '#!/bin/sh\necho "The install needs %s." >&2\nexit 1\n' "$tool" >"$work/bin/$tool"
  chmod +x "$work/bin/$tool"
done
export PATH="$work/bin:$PATH" BACKTRAWL_CACHE="$work/cache"

packed=$work/$(cd "$source" && npm pack --loglevel error --pack-destination "$work" | tail -n 1)
for package in "$packed" "git+file://$source"; do
  echo "Installing $package"
  project=$(mktemp -d -p "$work")
  cd "$project"
  echo '{ "type": "module", "private": true }' >package.json
  npm install --loglevel error --prefer-offline "$package" @types/node@20
  cp "$source"/test/package/stranger.{mjs,mts} .
  node_modules/.bin/backtrawl sample practice
  mv practice/sample .
  "$source/node_modules/.bin/tsc" --noEmit --strict --module nodenext --types node stranger.mts
  NODE_OPTIONS="--require \"$source/test/support/guard.cjs\"" node stranger.mjs
  cd "$source"
  INSTALLED_PACKAGE=$project/node_modules/backtrawl npx vitest run --project package manual -t "examples in .(README|docs/guides)"
done
