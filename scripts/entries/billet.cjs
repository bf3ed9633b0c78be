#!/usr/bin/env node
// The command's entry file. It turns on Node's compile cache, which covers only the modules that are loaded afterwards.
const { lstatSync, mkdirSync } = require('node:fs');
const { enableCompileCache } = require('node:module');

/**
 * Node runs whatever the cache holds, and its default directory belongs to whichever user came first. So each user gets a
 * directory that nobody else can write to, or no cache.
 */
function privateCacheDirectory() {
  const uid = process.geteuid();
  const directory = `${require('node:os').tmpdir()}/billet-compile-cache-${uid}`;
  try {
    mkdirSync(directory, { mode: 0o700 });
    return directory;
  } catch (error) {
    if (error.code !== 'EEXIST') return undefined;
  }
  const found = lstatSync(directory);
  return found.isDirectory() && found.uid === uid && (found.mode & 0o077) === 0 ? directory : undefined;
}

// Node 20 has no compile cache.
const cache = enableCompileCache && privateCacheDirectory();
if (cache) enableCompileCache(cache);

require('./cli/main.cjs');
