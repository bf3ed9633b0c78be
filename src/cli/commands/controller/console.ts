import { spawn } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Command } from 'commander';
import { replaceFile } from '../../../system/files/files.ts';
import { post } from '../../client/client.ts';
import { ownControllerDirectory } from '../../client/controller-process.ts';
import { remoteController } from '../../client/remote.ts';
import { command, type JsonFlags, jsonFlags } from '../../flags.ts';
import { print, printJson, tell } from '../../output.ts';

export function consoleCommand(): Command {
  return command('console', 'open the web console', 'console', jsonFlags())
    .option('--no-open', 'only print the link')
    .action(async ({ json, open }: JsonFlags & { open: boolean }) => {
      const { url, code } = await post<{ url?: string; code: string }>('/console', {});
      const link = `${remoteController()?.origin ?? url}/#code=${code}`;
      if (json) return printJson({ url: link });
      tell('This link works once, within 10 minutes:');
      print(link);
      if (open) openInBrowser(link);
    });
}

/** Opens the link through a private file, since any user can read a command line, and could use the link first. */
function openInBrowser(link: string): void {
  const { BROWSER, DISPLAY, WAYLAND_DISPLAY } = process.env;
  if (!BROWSER && !DISPLAY && !WAYLAND_DISPLAY) return;
  mkdirSync(ownControllerDirectory(), { recursive: true, mode: 0o700 });
  const page = join(ownControllerDirectory(), 'console-link.html');
  replaceFile(page, `<!doctype html><meta http-equiv="refresh" content="0;url=${encodeURI(link)}">`, {
    durable: false,
  });
  spawn(BROWSER || 'xdg-open', [pathToFileURL(page).href], { detached: true, stdio: 'ignore' })
    .on('error', () => tell('No browser could be started, so open the link yourself.'))
    .unref();
}
