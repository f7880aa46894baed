console.log('unused'); // @unloaded
