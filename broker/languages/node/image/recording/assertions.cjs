// Without a message, Node's `assert` quotes its own call, which it finds by a column that the insertions have moved.
'use strict';

const { isNativeError } = require('node:util').types;
const { stored } = require('./objects.cjs');

// Gives such an error the message that it has in a plain run. `quote` is the call as the source writes it.
function restoreMessage(error, quote) {
  const isAsserts = isNativeError(error) && stored(error, 'generatedMessage') === true;
  if (!isAsserts || stored(error, 'operator') !== '==' || stored(error, 'actual')) return;
  const wrong = error.message;
  const message = `The expression evaluated to a falsy value:\n\n  ${quote}\n`;
  error.stack = error.stack.replace(wrong, () => message);
  error.message = message;
}

module.exports = { restoreMessage };
