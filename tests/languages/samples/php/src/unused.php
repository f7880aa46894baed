<?php

echo "unused\n"; // @unloaded
