// Logs what a container's method has done, as reads and writes of items. instrument/calls.cjs makes the sites.
'use strict';

const { isMap, isSet, isWeakMap } = require('node:util').types;
const { UNKNOWN, entry, identityOf, isList, isObject, lengthOf, stored } = require('./objects.cjs');

const isKeyed = (receiver) => isMap(receiver) || isWeakMap(receiver);

function logWhole(call, site, receiver) {
  call.log(site, identityOf(receiver), receiver);
}

// The receiver may be any object that has a method of that name. The first site says which it is.
function logMethod(call, sites, index, receiver, result) {
  const site = sites[index];
  switch (site.method) {
    case 'get': {
      const key = call.take();
      if (entry(receiver, key) !== UNKNOWN) call.logItem(site, receiver, key, result);
      break;
    }
    case 'set': {
      const value = call.take();
      const key = call.take();
      if (isKeyed(receiver)) call.logItem(site, receiver, key, value);
      break;
    }
    case 'at': {
      const key = call.take();
      if (isList(receiver) && typeof key === 'number')
        call.logItem(site, receiver, key < 0 ? key + receiver.length : key, result);
      break;
    }
    case 'push':
      for (let offset = 0; isList(receiver) && offset < site.count; offset++) {
        const key = receiver.length - site.count + offset;
        call.logItem(sites[index + offset], receiver, key, stored(receiver, key));
      }
      break;
    case 'pop':
    case 'shift':
      if (!isList(receiver)) break;
      call.logItem(site, receiver, site.method === 'pop' ? receiver.length : 0, result);
      logWhole(call, sites[index + 1], receiver);
      break;
    case 'assign':
      if (isObject(result)) logWhole(call, site, result);
      break;
    default:
      if (lengthOf(receiver) >= 0 || isKeyed(receiver) || isSet(receiver)) logWhole(call, site, receiver);
  }
}

module.exports = { logMethod };
