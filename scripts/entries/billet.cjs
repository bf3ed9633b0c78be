#!/usr/bin/env node
// The command's entry file. It turns on Node's compile cache, which covers only the modules that are loaded afterwards.
const { lstatSync, mkdirSync } = require('node:fs');
const { enableCompileCache } = require('node:module');

/**
 * Node runs whatever the cache holds, and its default folder belongs to whichever user came first. So each user gets a
 * folder that nobody else can write to, or no cache.
 */
function privateCacheFolder() {
  const uid = process.geteuid();
  const folder = `${require('node:os').tmpdir()}/billet-compile-cache-${uid}`;
  try {
    mkdirSync(folder, { mode: 0o700 });
    return folder;
  } catch (error) {
    if (error.code !== 'EEXIST') return undefined;
  }
  const found = lstatSync(folder);
  return found.isDirectory() && found.uid === uid && (found.mode & 0o077) === 0 ? folder : undefined;
}

// Node 20 has no compile cache.
const cache = enableCompileCache && privateCacheFolder();
if (cache) enableCompileCache(cache);

require('./cli/main.cjs');
