# job SLOTS REQUESTS [timed]: see libgc_programs.py. Each request passes between two fibers.
class Node
  def initialize(@left : Node?, @right : Node?)
  end

  def size : Int32
    1 + (@left.try(&.size) || 0) + (@right.try(&.size) || 0)
  end
end

def tree(depth : Int32) : Node
  depth == 0 ? Node.new(nil, nil) : Node.new(tree(depth - 1), tree(depth - 1))
end

class Record
  getter nodes : Node

  def initialize(number : Int32)
    @name = "record #{number}"
    @half = number * 0.5
    @nodes = tree(6)
  end
end

def serve(table : Array(Record), names : Hash(String, Array(String)), number : Int32) : Int32
  slot = number.to_i64 * 7919 % table.size
  old = table[slot]
  words = Array.new(20) { |n| (n + number).to_s }
  table[slot] = Record.new(number)
  names[(number % 5000).to_s] = words
  tree(9).size + old.nodes.size + words.join(" ").size
end

table = Array.new(ARGV[0].to_i) { |number| Record.new(number) }
names = Hash(String, Array(String)).new
requests = ARGV[1].to_i
answers = Channel(Int32).new
spawn { requests.times { |number| answers.send(serve(table, names, number)) } }

start = last = Time.monotonic
longest = Time::Span.zero
total = 0_i64
requests.times do
  total += answers.receive
  now = Time.monotonic
  longest = {longest, now - last}.max
  last = now
end
if ARGV.size > 2
  puts %({"seconds": #{(last - start).total_seconds}, "longest_ms": #{longest.total_milliseconds}})
else
  puts "#{total} #{names.size}"
end
