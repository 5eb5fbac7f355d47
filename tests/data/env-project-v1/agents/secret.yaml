model: claude-opus-5-5
description: !env NOTE
