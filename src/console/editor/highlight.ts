// Syntax highlighting for one line of YAML. It is approximate, since only the controller parses the text.
type Token = { kind?: 'comment' | 'key' | 'string' | 'template'; text: string };

const MAX_HIGHLIGHTED_LENGTH = 500;
const TOKEN =
  /(?<comment>(?<=^|\s)#.*)|(?<template>\{\{.*?\}\})|(?<string>(?<=^|[\s[{,])(?:"(?:[^"\\]|\\.)*"|'[^']*'))|(?<key>(?<=^\s*(?:- )*|[{,]\s*)[\w<][\w./<-]*(?=:(?:\s|$)))/g;

/** Splits a line into tokens, whose texts joined are the line. */
export function tokensOf(line: string): Token[] {
  const tokens: Token[] = [];
  let end = 0;
  for (const { 0: text, index, groups = {} } of line.slice(0, MAX_HIGHLIGHTED_LENGTH).matchAll(TOKEN)) {
    const kind = Object.keys(groups).find((name) => groups[name] !== undefined) as Token['kind'];
    tokens.push({ text: line.slice(end, index) }, { kind, text });
    end = index + text.length;
  }
  return [...tokens, { text: line.slice(end) }];
}
