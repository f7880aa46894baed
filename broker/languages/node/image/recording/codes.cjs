// What the recorder keeps about each function that has run.
'use strict';

// `description` is written by instrument/functions.cjs.
function readCode(description, selection) {
  const { role, isGenerator, bareCalls, quotes, sites } = JSON.parse(description);
  const { words, isPackage, brings, skipsLoading } = selection.judge(sites[0]);
  sites[0].words = words;
  return {
    role,
    isGenerator,
    loads: role === 'module' || role === 'suite',
    lastName: sites[0].name.split('.').at(-1),
    bareCalls: new Set(bareCalls),
    quotes,
    words,
    isPackage,
    brings,
    skipsLoading,
    described: sites,
    // These are set when it is first recorded.
    sites: undefined,
    return: 0,
    raise: 0,
    unwind: 0,
    wait: 0,
    fail: 0,
  };
}

module.exports = { readCode };
